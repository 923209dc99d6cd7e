// The classes that API records are written in. A record's name is its C name.

// These two and a Function's `analogues` go unused. They let records written for LLVM parse here.
defvar PREFIX = "OL";
defvar prefix = "ol";

// Symbol versions. Whatever carries LLVM_22 is fixed by LLVM 22.1's liboffload.
defvar LLVM_22 = "VERS1.0";
defvar OFFRAMP_0_1 = "OFFRAMP_0.1";

// Upstream takes the next free enumerator, so ours start far away.
defvar FIRST_EXTENSION = 0x10000;

defvar PARAM_IN = 1;
defvar PARAM_OUT = 2;
defvar PARAM_OPTIONAL = 4;
defvar PARAM_IN_OPTIONAL = 5;
defvar PARAM_OUT_OPTIONAL = 6;

class APIObject {
  string desc;
}

// The elements [begin, end) of an array parameter, as C expressions. Only `end` is looked at.
class Range<string Begin, string End> {
  string begin = Begin;
  string end = End;
}

// Names the parameters that give an untyped buffer its type and its size.
class TypeInfo<string TypeEnum, string TypeSize> {
  string enum = TypeEnum;
  string size = TypeSize;
}

// Handles, pointers and callbacks are checked against NULL unless they are optional.
class Param<string Type, string Name, string Desc, int Flags = 0> {
  string type = Type;
  string name = Name;
  string desc = Desc;
  int flags = Flags;
  Range range = Range<"", "">;
  TypeInfo type_info = TypeInfo<"", "">;
}

class RangedParam<string Type, string Name, string Desc, int Flags, Range Elements>
    : Param<Type, Name, Desc, Flags> {
  let range = Elements;
}

class TypeTaggedParam<string Type, string Name, string Desc, int Flags, TypeInfo Tag>
    : Param<Type, Name, Desc, Flags> {
  let type_info = Tag;
}

// A condition wholly in backticks is C and becomes a check; any other is documentation. Checks run
// in the order written and before the NULL checks, so one that follows a pointer tests it first.
class Return<string Value, list<string> Conditions = []> {
  string value = Value;
  list<string> conditions = Conditions;
}

class Function : APIObject {
  list<Param> params = [];
  list<Return> returns = [];
  list<string> details = [];
  list<string> analogues = [];
  string version = OFFRAMP_0_1;
  // Set for the functions that may be called while the runtime is down.
  bit is_lifecycle = 0;
  // The function of 22.1 whose name this one has in LLVM 23, and so with -DOFFRAMP_LLVM_API=23.
  string llvm_23_name = "";
}

// Without a Value an enumerator follows the one before it. `_LAST` follows the last enumerator
// ahead of the first explicit value, so extensions never move it.
class Etor<string Name, string Desc, int Value = -1> {
  string name = Name;
  string desc = Desc;
  int value = Value;
  string tagged_type = "";
}

class TaggedEtor<string Name, string Type, string Desc, int Value = -1> : Etor<Name, Desc, Value> {
  let tagged_type = Type;
}

class Enum : APIObject {
  list<Etor> etors = [];
  bit is_typed = 0;
  bit is_bit_field = 0;
}

class StructMember<string Type, string Name, string Desc> {
  string type = Type;
  string name = Name;
  string desc = Desc;
}

class Struct : APIObject {
  list<StructMember> members = [];
}

// A struct that can grow: it starts with its own size, and zero means the default.
class Descriptor<list<StructMember> Members> : Struct {
  let members = [StructMember<"size_t", "StructSize", "`sizeof` this struct">] # Members;
}

// `ol_x_flags_t` is a set of the bit field `ol_x_flag_t`, where that exists.
class Typedef : APIObject {
  string value;
}

class FptrTypedef : APIObject {
  list<Param> params = [];
  string return;
}

class Macro : APIObject {
  string value;
  string condition = "";
  string alt_value = "";
}

// The core sees `ol_x_handle_t` as a `struct x *` that stays alive for the call.
class Handle : APIObject {
  // What a destroyed, foreign or wrong-kind handle gives.
  string invalid = "OL_ERRC_INVALID_ARGUMENT";
}

// A query and its `...Size` twin.
multiclass InfoQueryOf<string What, list<Param> Subject, string InfoType, list<Return> Returns> {
  defvar Name = Param<InfoType, "PropName", "the property", PARAM_IN>;
  def "" : Function {
    let desc = "Reads a property of " # What # ".";
    let params = Subject # [
      Name,
      Param<"size_t", "PropSize", "the bytes available at `PropValue`", PARAM_IN>,
      TypeTaggedParam<"void *", "PropValue", "receives the value", PARAM_OUT,
                      TypeInfo<"PropName", "PropSize">>,
    ];
    let returns = [
      Return<"OL_ERRC_INVALID_SIZE", ["`PropSize == 0`", "The value needs more than `PropSize`."]>,
    ] # Returns;
  }
  def Size : Function {
    let desc = "Tells how many bytes a property of " # What # " takes.";
    let params = Subject # [
      Name,
      Param<"size_t *", "PropSizeRet", "receives the size; a string's includes its NUL", PARAM_OUT>,
    ];
    let returns = Returns;
  }
}

// The same, about one handle.
multiclass InfoQuery<string What, Param Subject, string InfoType, list<Return> Returns = []>
    : InfoQueryOf<What, [Subject], InfoType, Returns>;
