// Each mistake is reported with its record's name, and no file is written.
// RUN: rm -f %t.h
// RUN: llvm-tblgen --dump-json -I %{source}/API %s -o %t.json
// RUN: not offramp-tblgen --emit=header %t.json -o %t.h 2>&1 | FileCheck %s
// RUN: test ! -e %t.h
// RUN: not offramp-tblgen --emit=header %s 2>&1 | FileCheck %s --check-prefix=NOT-JSON
// RUN: not offramp-tblgen --emit=poem %t.json 2>&1 | FileCheck %s --check-prefix=USAGE
// RUN: not offramp-tblgen --emit=header %t.json %t.json 2>&1 | grep 'only one file'
// NOT-JSON: offramp-tblgen: {{.*}}mistakes.td:
// USAGE: cannot emit 'poem'
include "APIDefs.td"
include "Common.td"

let desc = "Wrong." in {

// CHECK-DAG: mistakes.td: error: ol_twice_t: 'a' is named twice
def ol_twice_t : Enum { let etors = [Etor<"A", "">, Etor<"a", "">]; }

// CHECK-DAG: error: ol_falling_t: 'B' is 3, but values must rise
def ol_falling_t : Enum { let etors = [Etor<"A", "", 7>, Etor<"B", "", 3>]; }

// CHECK-DAG: error: ol_untyped_t: 'A' has no type
def ol_untyped_t : Enum { let is_typed = 1; let etors = [Etor<"A", "">]; }

// CHECK-DAG: error: ol_holder_t: unknown type 'ol_missing_t *'
def ol_holder_t : Struct { let members = [StructMember<"ol_missing_t *", "Member", "">]; }

// CHECK-DAG: error: olMisspelt: 'Sise' in `Sise == 0` is neither a parameter nor a constant
// CHECK-DAG: error: olMisspelt: unbalanced parentheses in `(Size == 0`
// CHECK-DAG: error: olMisspelt: no closing backtick in `Size == 1
// CHECK-DAG: error: olMisspelt: unknown error code 'OL_ERRC_TOO_BIG'
def olMisspelt : Function {
  let params = [Param<"size_t", "Size", "", PARAM_IN>];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`Sise == 0`", "`(Size == 0`", "`Size == 1"]>,
    Return<"OL_ERRC_TOO_BIG", ["`Size > 9`"]>,
  ];
}

// CHECK-DAG: error: olMisdirected: 'Count' is an output but not a pointer
// CHECK-DAG: error: olMisdirected: 'Other' is neither PARAM_IN nor PARAM_OUT
// CHECK-DAG: error: olMisdirected: 'Count' is not a parameter with a typed enum
def olMisdirected : Function {
  let params = [
    Param<"size_t", "Count", "", PARAM_OUT>,
    Param<"size_t", "Other", "">,
    TypeTaggedParam<"void *", "Value", "", PARAM_OUT, TypeInfo<"Count", "Other">>,
  ];
}

}
