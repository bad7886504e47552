// Every op of the dialect.
// RUN: xdsl-opt %s | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | filecheck %s

// CHECK-LABEL: @ops(
func.func @ops(%a: index, %b: index, %i: si32) {
  // CHECK: index.add %a, %b
  %r0 = index.add %a, %b
  // CHECK: index.sub %a, %b
  %r1 = index.sub %a, %b
  // CHECK: index.mul %a, %b
  %r2 = index.mul %a, %b
  // CHECK: index.divs %a, %b
  %r3 = index.divs %a, %b
  // CHECK: index.divu %a, %b
  %r4 = index.divu %a, %b
  // CHECK: index.ceildivs %a, %b
  %r5 = index.ceildivs %a, %b
  // CHECK: index.ceildivu %a, %b
  %r6 = index.ceildivu %a, %b
  // CHECK: index.floordivs %a, %b
  %r7 = index.floordivs %a, %b
  // CHECK: index.rems %a, %b
  %r8 = index.rems %a, %b
  // CHECK: index.remu %a, %b
  %r9 = index.remu %a, %b
  // CHECK: index.maxs %a, %b
  %r10 = index.maxs %a, %b
  // CHECK: index.maxu %a, %b
  %r11 = index.maxu %a, %b
  // CHECK: index.mins %a, %b
  %r12 = index.mins %a, %b
  // CHECK: index.minu %a, %b
  %r13 = index.minu %a, %b
  // CHECK: index.shl %a, %b
  %r14 = index.shl %a, %b
  // CHECK: index.shrs %a, %b
  %r15 = index.shrs %a, %b
  // CHECK: index.shru %a, %b
  %r16 = index.shru %a, %b
  // CHECK: index.and %a, %b
  %r17 = index.and %a, %b
  // CHECK: index.or %a, %b
  %r18 = index.or %a, %b
  // CHECK: index.xor %a, %b
  %r19 = index.xor %a, %b
  // CHECK: index.casts %i : si32 to index
  %r20 = index.casts %i : si32 to index
  // CHECK: index.castu %a {tag} : index to i64
  %r21 = index.castu %a {tag} : index to i64
  // CHECK: index.cmp ule(%a, %b) {tag}
  %r22 = index.cmp ule(%a, %b) {tag}
  // CHECK: index.sizeof
  %r23 = index.sizeof
  // CHECK: index.constant {tag} -3
  %r24 = index.constant {tag} -3
  // CHECK: index.bool.constant true
  %r25 = index.bool.constant true
  // CHECK: index.bool.constant false
  %r26 = index.bool.constant false
  return
}
