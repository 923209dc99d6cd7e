// One record gives every output.
// RUN: %emit --emit=header | tee %t.h | FileCheck %s --check-prefix=HEADER
// RUN: clang -x c -std=c11 -pedantic -Werror -fsyntax-only -include %t.h /dev/null -Wno-empty-translation-unit
// RUN: %emit --emit=entry-points | FileCheck %s --check-prefix=ENTRY
// RUN: %emit --emit=declarations | FileCheck %s --check-prefix=CORE
// RUN: %emit --emit=tables | FileCheck %s --check-prefix=TABLES
// RUN: %emit --emit=exports | FileCheck %s --check-prefix=EXPORTS
// RUN: %emit --emit=reference | FileCheck %s --check-prefix=REFERENCE
include "APIDefs.td"
include "Common.td"

// HEADER:      OL_SHADE_INFO_DEPTH = 0,
// HEADER:      OL_SHADE_INFO_NAME = 65536,
// HEADER:      OL_SHADE_INFO_NEXT = 65537,
// HEADER-NEXT: OL_SHADE_INFO_LAST = 1,
// TABLES: {"OL_SHADE_INFO_DEPTH", &api_type_uint32_t, OL_SHADE_INFO_DEPTH, false},
// TABLES: {"OL_SHADE_INFO_NAME", &api_type_char, OL_SHADE_INFO_NAME, true},
def ol_shade_info_t : Enum {
  let desc = "Properties of a shade.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"Depth", "uint32_t", "How deep.">,
    TaggedEtor<"NAME", "char[]", "What it is called.", FIRST_EXTENSION>,
    TaggedEtor<"NEXT", "bool", "Follows on.">,
  ];
}

// HEADER:      OL_BRUSH_FLAG_THIN = 1,
// HEADER:      OL_BRUSH_FLAG_WET = 2,
// HEADER-NEXT: OL_BRUSH_FLAG_LAST = 4,
def ol_brush_flag_t : Enum {
  let desc = "Options of a brush.";
  let is_bit_field = 1;
  let etors = [Etor<"THIN", "Thin.">, Etor<"WET", "Wet.">];
}

// A struct comes after those that it holds.
// HEADER: } ol_inner_t;
// HEADER: } ol_outer_t;
def ol_outer_t : Descriptor<[StructMember<"ol_inner_t", "Inner", "what it holds">]> {
  let desc = "Holds another.";
}
def ol_inner_t : Struct {
  let desc = "Is held.";
  let members = [StructMember<"uint32_t", "Value", "a value">];
}

// HEADER: olPaintUSM2D(ol_queue_handle_t Queue, ol_device_handle_t Device, size_t Coats, void **Out);
// HEADER: olPaintUSM2DWithCodeLoc({{.*}}, void **Out, ol_code_location_t *CodeLocation);
// HEADER: void ***pOut;
// HEADER: } ol_paint_usm_2d_params_t;

// Written conditions come first, then handles, then pointers. Prose and optional ones make no check.
// ENTRY-LABEL: run_paint_usm_2d(
// ENTRY-NEXT:  if (call_validates()) {
// ENTRY-NEXT:  if (Coats % 2 == 1)
// ENTRY-NEXT:    return call_invalid(OL_ERRC_INVALID_SIZE, "Coats % 2 == 1");
// ENTRY-NEXT:  if (NULL == Device)
// ENTRY-NEXT:    OL_ERRC_INVALID_NULL_HANDLE
// ENTRY-NEXT:  if (NULL == Out)
// ENTRY-NEXT:    OL_ERRC_INVALID_NULL_POINTER
// ENTRY-NEXT:  }
// ENTRY:       api_paint_usm_2d(the_Queue, the_Device, Coats, Out);

// CORE: ol_result_t api_paint_usm_2d(struct queue *, struct device *, size_t, void **);

// EXPORTS:      VERS1.0 {
// EXPORTS:      olInitWithCodeLoc;
// EXPORTS:      OFFRAMP_0.1 {
// EXPORTS-NEXT: global:
// EXPORTS-NEXT: olPaintUSM2D;

// REFERENCE: ### olPaintUSM2D
// REFERENCE: | `OL_ERRC_INVALID_SIZE` | `Coats` is too many for `Device` |
// REFERENCE: | `OL_ERRC_INVALID_SIZE` | `Coats == 0 \|\| Coats > 9` in the rain |
def olPaintUSM2D : Function {
  let desc = "Paints.";
  let params = [
    Param<"ol_queue_handle_t", "Queue", "the queue", PARAM_IN_OPTIONAL>,
    Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
    Param<"size_t", "Coats", "how many", PARAM_IN>,
    Param<"void**", "Out", "receives the result", PARAM_OUT>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`Coats % 2 == 1`", "`Coats` is too many for `Device`"]>,
    Return<"OL_ERRC_INVALID_SIZE", ["`Coats == 0 || Coats > 9` in the rain"]>,
  ];
}
