"""An upper bound on the stack that a function of a Thumb-2 image uses, read from its code."""

import re
import subprocess

_FUNCTION = re.compile(r"^[\da-f]+ <(.*)>:\n((?:.+\n)+)", re.MULTILINE)
_PUSH = re.compile(r"\t(v?)(?:push\S*\t|stmdb\S*\tsp!, )\{(.*)\}")
_LOWERING = re.compile(r"\tsub\S*\tsp, (?:sp, )?#(\d+)|\[sp, #-(\d+)\]!")
_TARGET = re.compile(r"\tc?b\S*\t.*<([^+>]*)>")
_UNKNOWN = re.compile(r"\tblx\t|\tbx\tr|\t(?:add|sub|and|bic)\S*\tsp, (?:sp, )?(?!sp)[a-z]", re.M)


class StackUse:
    """Every push of a function counts, whichever path it is on, and so does every callee."""

    def __init__(self, image):
        command = ["arm-none-eabi-objdump", "-d", "--no-show-raw-insn", image]
        self.functions = dict(_FUNCTION.findall(subprocess.check_output(command, text=True)))

    def __getitem__(self, name):
        code = self.functions[name]
        assert not _UNKNOWN.search(code), f"{name} has an indirect call or a frame of varying size"
        frame = sum(int(first or second) for first, second in _LOWERING.findall(code))
        for is_vector, registers in _PUSH.findall(code):
            numbers = [int(number) for number in re.findall(r"\d+", registers)]
            frame += 8 * (numbers[-1] - numbers[0] + 1) if is_vector else 4 * len(registers.split())
        callees = set(_TARGET.findall(code)) - {name}
        return frame + max((self[callee] for callee in callees), default=0)


def deepest_on_one_share(firmware):
    """The most stack that a ONE_SHARE function uses, in bytes."""
    texts = "".join(path.read_text() for path in firmware.folder.glob("src/*.h"))
    # That one is only kept whole in the same way. It calls the others, and separates them.
    names = set(re.findall(r"(?m)^ONE_SHARE \w+ (\w+)\(", texts)) - {"reveal_block"}
    use = StackUse(firmware.image)
    return max(use[name] for name in names)
