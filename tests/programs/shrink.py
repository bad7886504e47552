"""Takes ops out of a program for as long as it fails in the same way."""

from xdsl.traits import IsTerminator

from programs.properties import parse


def shrink(text, fails):
    """`fails` says whether a program still has the failure. It may be given invalid ones."""
    module, position = parse(text), 0
    while position < len([*module.walk()]) - 1:
        for choice in range(2):
            smaller = module.clone()
            op = [*smaller.walk(reverse=True)][1 + position]
            if _remove(op, choice) and fails(str(smaller)):
                module = smaller
                break
        else:
            position += 1
    return str(module)


def _remove(op, choice):
    """Each result that is used gives way to an operand of its type."""
    if op.has_trait(IsTerminator, value_if_unregistered=False):
        return False
    used = [result for result in op.results if result.first_use]
    if choice and not used:
        return False
    for result in used:
        captured = (value for inner in op.walk() for value in inner.operands)
        fitting = [v for v in captured if v.type == result.type and not op.is_ancestor(v.owner)]
        if choice >= len(fitting):
            return False
        result.replace_all_uses_with(fitting[choice])
    op.detach()
    op.erase(safe_erase=False)
    return True
