# A cubin with no code, whose kernel has a twin in the CUDA stand-in. It has the symbols that our
# device runtime would give it, for an SPMD loop that reduces 8 bytes across teams.
--- !ELF
FileHeader: {Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_EXEC, Machine: EM_CUDA}
Sections:
  - {Name: .text, Type: SHT_PROGBITS, Size: 16}
  - Name: .data
    Type: SHT_PROGBITS
    Size: 128
    Content: "00000200000000008000000000000000000000000800000000040000"
Symbols:
  - {Name: add_to_both, Type: STT_FUNC, Section: .text, Binding: STB_GLOBAL, Other: [0x10]}
  - {Name: add_to_both_kernel_environment, Type: STT_OBJECT, Section: .data, Binding: STB_GLOBAL,
     Size: 48}
  - {Name: __offramp_device_environment, Type: STT_OBJECT, Section: .data, Binding: STB_GLOBAL,
     Value: 64, Size: 64}
