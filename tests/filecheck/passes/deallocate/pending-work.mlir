// RUN: xdsl-opt %s -p 'buffer-deallocation-pipeline{explain},verify-dominance' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// Only the wait on its own tag ends a transfer.
// CHECK-LABEL: @own_tag
// CHECK-NOT: memref.dealloc
// CHECK: memref.dma_wait %tags[%c0]
// CHECK-NEXT: memref.dealloc %a
func.func @own_tag(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  memref.dma_start %a[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  memref.dma_wait %tags[%c1], %n : memref<2xi32>
  memref.dma_wait %tags[%n], %n : memref<2xi32>
  memref.dma_wait %tags[%c0], %n : memref<2xi32>
  return
}

// A wait on one path is not enough.
// CHECK-LABEL: @one_path
// CHECK-NOT: memref.dealloc
// CHECK: return
// WHY: %a in @one_path is not freed here: no wait surely ends the work that memref.dma_start starts on it
func.func @one_path(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  memref.dma_start %a[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  scf.if %c {
    memref.dma_wait %tags[%c0], %n : memref<2xi32>
  }
  return
}

// A wait in each arm is.
// CHECK-LABEL: @both_arms
// CHECK-NOT: memref.dealloc
// CHECK: else
// CHECK-NOT: memref.dealloc
// CHECK: memref.dma_wait
// CHECK: memref.dealloc %a
func.func @both_arms(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  memref.dma_start %a[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  scf.if %c {
    memref.dma_wait %tags[%c0], %n : memref<2xi32>
  } else {
    memref.dma_wait %tags[%c0], %n : memref<2xi32>
  }
  return
}

// Two transfers on one tag take two waits, in either order.
// CHECK-LABEL: @shared_tag
// CHECK-NOT: memref.dealloc
// CHECK: memref.dma_wait
// CHECK-NEXT: memref.dma_wait
// CHECK-NEXT: memref.dealloc
// CHECK-NEXT: memref.dealloc
func.func @shared_tag(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  %b = memref.alloc() : memref<4xi32>
  memref.dma_start %a[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  memref.dma_start %b[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  memref.dma_wait %tags[%c0], %n : memref<2xi32>
  memref.dma_wait %tags[%c0], %n : memref<2xi32>
  return
}

// The wait in a loop may never run.
// CHECK-LABEL: @loop_may_not_run
// CHECK-NOT: memref.dealloc
// CHECK: return
func.func @loop_may_not_run(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  memref.dma_start %a[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  scf.for %i = %c0 to %n step %c1 {
    memref.dma_wait %tags[%c0], %n : memref<2xi32>
  }
  return
}

// Each iteration waits for the transfer of the one before.
// CHECK-LABEL: @double_buffered
// CHECK-NOT: memref.dealloc
// CHECK: scf.yield
// CHECK-NOT: memref.dealloc
// CHECK: memref.dma_wait
// CHECK-NEXT: memref.dealloc
// CHECK-NEXT: memref.dealloc
func.func @double_buffered(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  %b = memref.alloc() : memref<4xi32>
  memref.dma_start %a[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  %r:4 = scf.for %i = %c0 to %n step %c1 iter_args(%busy = %a, %idle = %b, %this = %c0, %other = %c1) -> (memref<4xi32>, memref<4xi32>, index, index) {
    memref.dma_start %idle[%c0], %out[%c0], %n, %tags[%other] : memref<4xi32>, memref<4xi32>, memref<2xi32>
    memref.dma_wait %tags[%this], %n : memref<2xi32>
    scf.yield %idle, %busy, %other, %this : memref<4xi32>, memref<4xi32>, index, index
  }
  memref.dma_wait %tags[%r#2], %n : memref<2xi32>
  return
}

// A buffer that is passed on with its transfer is freed under its next name.
// CHECK-LABEL: @new_buffer_each_time
// CHECK-NOT: memref.dealloc
// CHECK: memref.dma_wait
// CHECK-NEXT: scf.if %owned
// CHECK-NEXT: memref.dealloc %busy
// CHECK: scf.yield
// CHECK: memref.dma_wait
// CHECK: memref.dealloc %r
func.func @new_buffer_each_time(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  memref.dma_start %a[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%busy = %a) -> memref<4xi32> {
    memref.dma_wait %tags[%c0], %n : memref<2xi32>
    %b = memref.alloc() : memref<4xi32>
    memref.dma_start %b[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
    scf.yield %b : memref<4xi32>
  }
  memref.dma_wait %tags[%c0], %n : memref<2xi32>
  return
}

// One that is not passed on has no name at its wait, and is kept.
// CHECK-LABEL: @left_behind
// CHECK-NOT: memref.dealloc
// CHECK: return
func.func @left_behind(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  memref.dma_start %out[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  scf.for %i = %c0 to %n step %c1 {
    memref.dma_wait %tags[%c0], %n : memref<2xi32>
    %b = memref.alloc() : memref<4xi32>
    memref.dma_start %b[%c0], %out[%c0], %n, %tags[%c0] : memref<4xi32>, memref<4xi32>, memref<2xi32>
  }
  memref.dma_wait %tags[%c0], %n : memref<2xi32>
  return
}

// The tag of an affine transfer is behind a map.
// CHECK-LABEL: @affine_transfer
// CHECK-NOT: memref.dealloc
// CHECK: affine.dma_wait %tags[1]
// CHECK-NEXT: memref.dealloc %a
func.func @affine_transfer(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  affine.dma_start %a[0], %out[0], %tags[1], %n : memref<4xi32>, memref<4xi32>, memref<2xi32>
  affine.dma_wait %tags[0], %n : memref<2xi32>
  affine.dma_wait %tags[1], %n : memref<2xi32>
  return
}

func.func private @send(memref<4xi32> {bufopt.keeps})
func.func private @send_raw(index {bufopt.keeps})
func.func private @look(index) -> i32
func.func private @flush() attributes {bufopt.waits}

// A library waits for all that it was given, in any iteration.
// CHECK-LABEL: @library
// CHECK-NOT: memref.dealloc
// CHECK: call @flush
// CHECK-NEXT: memref.dealloc %a
func.func @library(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  scf.for %i = %c0 to %n step %c1 {
    func.call @send(%a) : (memref<4xi32>) -> ()
  }
  func.call @flush() : () -> ()
  return
}

// It may keep an address too.
// CHECK-LABEL: @kept_address
// CHECK-NOT: memref.dealloc
// CHECK: call @flush
// CHECK-NEXT: memref.dealloc %a
func.func @kept_address(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  %at = memref.extract_aligned_pointer_as_index %a : memref<4xi32> -> index
  func.call @send_raw(%at) : (index) -> ()
  func.call @flush() : () -> ()
  return
}

// Any other declaration is done with an address when it returns.
// CHECK-LABEL: @address_for_one_call
// CHECK-NOT: memref.dealloc
// CHECK: call @look
// CHECK-NEXT: memref.dealloc %a
func.func @address_for_one_call(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  %at = memref.extract_aligned_pointer_as_index %a : memref<4xi32> -> index
  %further = arith.addi %at, %n : index
  %status = func.call @look(%further) : (index) -> i32
  memref.store %status, %out[%c0] : memref<4xi32>
  return
}

// A stored address may be used at any time.
// CHECK-LABEL: @stored_address
// CHECK-NOT: memref.dealloc
// CHECK: return
func.func @stored_address(%c: i1, %n: index, %out: memref<4xi32>, %tags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi32>
  %at = memref.extract_aligned_pointer_as_index %a : memref<4xi32> -> index
  %low = arith.index_cast %at : index to i32
  memref.store %low, %out[%c0] : memref<4xi32>
  return
}

// A tag that a loop carries is none that is allocated inside and never passed on.
// CHECK-LABEL: @transfer_inside_a_pipeline
// CHECK: memref.dma_wait %inner_tag
// CHECK-NEXT: memref.dealloc
// CHECK-NEXT: memref.dealloc
func.func @transfer_inside_a_pipeline(%n: index, %in: memref<4xi32>, %out: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %first = memref.alloca() : memref<1xi32>
  %second = memref.alloca() : memref<1xi32>
  %last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%tag = %first, %spare = %second) -> (memref<1xi32>, memref<1xi32>) {
    memref.dma_start %in[%c0], %out[%c0], %c4, %tag[%c0] : memref<4xi32>, memref<4xi32>, memref<1xi32>
    %inner_tag = memref.alloc() : memref<1xi32>
    %tile = memref.alloc() : memref<4xi32>
    memref.dma_start %in[%c0], %tile[%c0], %c4, %inner_tag[%c0] : memref<4xi32>, memref<4xi32>, memref<1xi32>
    memref.dma_wait %inner_tag[%c0], %c4 : memref<1xi32>
    memref.dma_wait %tag[%c0], %c4 : memref<1xi32>
    scf.yield %spare, %tag : memref<1xi32>, memref<1xi32>
  }
  return
}
