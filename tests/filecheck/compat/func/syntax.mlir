// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | xdsl-opt | filecheck %s

// CHECK: func.func private @annotated(i32 {my.first}, f32) -> (i32 {my.result}) attributes {no_inline}
func.func private @annotated(i32 {my.first}, f32) -> (i32 {my.result}) attributes {no_inline}

// CHECK: func.func private @named(i32 {my.first}) -> ()
func.func private @named(%x: i32 {my.first})

// CHECK: func.func @pointer() -> ((i32) -> ()) {
func.func @pointer() -> ((i32) -> ()) {
  // CHECK: func.constant @named : (i32) -> ()
  %f = constant @named : (i32) -> ()
  return %f : (i32) -> ()
}

// CHECK-LABEL: @calls
func.func @calls(%x: i32, %y: f32) {
  // CHECK: func.call @pointer() : () -> ((i32) -> ())
  %f = call @pointer() : () -> ((i32) -> ())
  // CHECK: func.call_indirect %f(%x) {arg_attrs = [{my.first}]} : (i32) -> ()
  call_indirect %f(%x) {arg_attrs = [{my.first}]} : (i32) -> ()
  // CHECK: func.call @annotated(%x, %y) {arg_attrs = [{my.first}, {}], no_inline} : (i32, f32) -> i32
  %r = call @annotated(%x, %y) {arg_attrs = [{my.first}, {}], no_inline} : (i32, f32) -> i32
  return
}
