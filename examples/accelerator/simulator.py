"""What the accelerator's ops compute. The traits of `npu.alloc` and `npu.free` say enough."""

from npu import LaunchOp, WaitOp
from xdsl.interpreter import Interpreter, InterpreterFunctions, PythonValues, impl, register_impls

from xdsl_bufopt.interpreter import CannotRun, Dense, machine_of


@register_impls
class Simulator(InterpreterFunctions):
    @impl(LaunchOp)
    def launch(self, interpreter: Interpreter, op: LaunchOp, args: PythonValues) -> PythonValues:
        """The checker calls this as late as it may: in the wait for the token."""
        machine = machine_of(interpreter)
        inputs, outputs = args[: len(op.inputs)], args[len(op.inputs) :]
        match op.kernel.data:
            case "copy":
                for source, target in zip(inputs, outputs, strict=True):
                    machine.copy(source, target)
            case "mac":
                a, b, c = map(machine.read, inputs)
                undefined = a.undefined.any(1)[:, None] | b.undefined.any(0) | c.undefined
                machine.write(outputs[0], Dense(a.data @ b.data + c.data, undefined))
            case other:
                raise CannotRun(f"there is no kernel {other!r}")
        return (None,)

    @impl(WaitOp)
    def wait(self, interpreter: Interpreter, op: WaitOp, args: PythonValues) -> PythonValues:
        return ()
