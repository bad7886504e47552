// What the letters of `make exhaust` may name. `$T` and the like are the kinds of `spelling.py`.

memref.global "private" @table : $M = dense<[5, 6, 7, 8]>

func.func private @constant() -> $T {
  %t = arith.constant dense<[5, 6, 7, 8]> : $T
  return %t : $T
}

func.func private @twice() -> ($T, $T) {
  %x = arith.constant 7 : i32
  %t = tensor.splat %x : $T
  return %t, %t : $T, $T
}

func.func private @show(%t: $T) -> $T {
  %i = arith.constant 1 : index
  %x = tensor.extract %t[%i] : $T
  vector.print %x : i32
  return %t : $T
}

func.func private @poke(%t: $t) -> $t {
  %i = arith.constant 1 : index
  %x = tensor.extract %t[%i] : $t
  %y = arith.addi %x, %x : i32
  %new = tensor.insert %y into %t[%i] : $t
  return %new : $t
}

func.func private @poke_in_loop(%t: $T) -> $T {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %x = arith.constant 9 : i32
  %last = scf.for %i = %zero to %one step %one iter_args(%old = %t) -> $T {
    %new = tensor.insert %x into %old[%i] : $T
    scf.yield %new : $T
  }
  return %last : $T
}

func.func private @expose(%t: $T) -> $M {
  %m = bufferization.to_buffer %t read_only : $T to $M
  return %m : $M
}

func.func private @hand_over(%t: $T) -> $M {
  %m = bufferization.to_buffer %t : $T to $M
  return %m : $M
}

func.func private @new() -> $M {
  %m = memref.alloc() : $M
  return %m : $M
}

func.func private @release(%m: $M) {
  memref.dealloc %m : $M
  %x = arith.constant 3 : i32
  vector.print %x : i32
  return
}

func.func private @release_if(%c: i1, %m: $M) {
  scf.if %c {
    memref.dealloc %m : $M
  }
  return
}

func.func private @release_either(%c: i1, %m: $M) {
  %own = memref.alloc() : $M
  %first = arith.select %c, %m, %own : $M
  memref.dealloc %first : $M
  scf.if %c {
    memref.dealloc %own : $M
  } else {
    memref.dealloc %m : $M
  }
  return
}

func.func private @work() {
  %i = arith.constant 1 : index
  %x = arith.constant 3 : i32
  %m = memref.alloc() : $M
  memref.store %x, %m[%i] : $M
  %y = memref.load %m[%i] : $M
  vector.print %y : i32
  return
}

func.func private @busy(%m: $M) -> $M {
  %i = arith.constant 1 : index
  %copy = memref.alloc() : $M
  memref.copy %m, %copy : $M to $M
  %x = memref.load %copy[%i] : $M
  vector.print %x : i32
  return %m : $M
}

func.func @public(%m: $M) -> $M {
  return %m : $M
}

func.func private @pick(%c: i1, %first: $T, %second: $T) -> $T {
  %t = arith.select %c, %first, %second : $T
  return %t : $T
}

func.func private @release_anyway(%c: i1, %m: $M) {
  scf.if %c {
    memref.dealloc %m : $M
  } else {
    memref.dealloc %m : $M
  }
  return
}

func.func private @new_in(%box: $B) -> $M {
  %i = arith.constant 1 : index
  %x = arith.constant 3 : i32
  %m = memref.alloc() : $M
  memref.store %x, %m[%i] : $M
  memref.store %m, %box[] : $B
  return %m : $M
}

func.func private @rotate(%c: i1, %first: $T, %second: $T) -> $T {
  %i = arith.constant 1 : index
  %x = arith.constant 9 : i32
  %no = arith.constant false
  %t = scf.if %c -> $T {
    %inner = func.call @rotate(%no, %second, %first) : (i1, $T, $T) -> $T
    scf.yield %inner : $T
  } else {
    %new = tensor.insert %x into %first[%i] : $T
    scf.yield %new : $T
  }
  return %t : $T
}

func.func private @same_at_last(%c: i1, %m: $M) -> $M {
  %no = arith.constant false
  %last = scf.if %c -> $M {
    %inner = func.call @same_at_last(%no, %m) : (i1, $M) -> $M
    scf.yield %inner : $M
  } else {
    scf.yield %m : $M
  }
  return %last : $M
}

func.func @protected(%t: $T {bufferization.writable = false}) -> $T {
  %i = arith.constant 1 : index
  %x = arith.constant 9 : i32
  %new = tensor.insert %x into %t[%i] : $T
  return %new : $T
}

func.func private @use_and_release(%used: $M, %freed: $M) {
  %i = arith.constant 1 : index
  %x = memref.load %used[%i] : $M
  vector.print %x : i32
  memref.dealloc %freed : $M
  return
}

func.func private @new_or_gone(%c: i1) -> $M {
  %m = memref.alloc() {bufferization.manual_deallocation} : $M
  scf.if %c {
    memref.dealloc %m : $M
  }
  return %m : $M
}

func.func private @gone(%m: $M) -> $M {
  memref.dealloc %m : $M
  %x = arith.constant 3 : i32
  vector.print %x : i32
  return %m : $M
}

func.func private @new_if_other(%c: i1, %m: $M) -> $M {
  %new = memref.alloc() : $M
  %either = arith.select %c, %new, %m : $M
  memref.dealloc %either : $M
  return %new : $M
}

ml_program.global private mutable @state(dense<[5, 6, 7, 8]> : $T) : $T
