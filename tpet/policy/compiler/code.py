"""Write one function's LLVM instructions, as text."""

import struct
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import NamedTuple

from tpet.policy.compiler import kinds, machine
from tpet.policy.compiler.kinds import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    TEXT,
    Inference,
    Unsupported,
    ValueKind,
)


class Value(NamedTuple):
    kind: ValueKind
    code: str = "zeroinitializer"

    def __str__(self) -> str:
        return f"{self.kind.llvm} {self.code}"


TRUE, FALSE = Value(BOOL, "true"), Value(BOOL, "false")


def literal(value: object) -> Value:
    match value:
        case None:
            return Value(NONE)
        case bool():
            return TRUE if value else FALSE
        case int() if abs(value) < kinds.LARGEST_WHOLE:
            return Value(INT, str(value))
        case float():
            return Value(FLOAT, "0x" + struct.pack(">d", value).hex())
        case str():  # text is only ever compared, so a digest stands for it
            digest = sha256(value.encode(errors="surrogatepass")).digest()
            return Value(TEXT, str(int.from_bytes(digest[:8], signed=True)))
    raise Unsupported("this constant is too large, or is no plain number; write a float")


class BasicBlock(list[str]):
    label: str


class Code:
    """Instructions go to `block`. A check that fails gives up, as does a block with no ending."""

    def __init__(self, inference: Inference, declarations: set[str]) -> None:
        self.inference, self.declarations = inference, declarations
        self.size = 0
        self._blocks: list[BasicBlock] = []
        self._opening = self.new_block()
        self.block = self.new_block()
        self._steps = self.slot(INT)  # its own copy of those left, which can stay in a register
        self._take_steps()

    def new_block(self) -> BasicBlock:
        block = BasicBlock()
        block.label = f"b{len(self._blocks)}"
        self._blocks.append(block)
        return block

    def do(self, instruction: str) -> None:
        self.size += 1
        self.block.append(instruction)

    def name(self, instruction: str) -> str:
        self.size += 1
        self.block.append(f"%v{self.size} = {instruction}")
        return f"%v{self.size}"

    def let(self, kind: ValueKind, instruction: str) -> Value:
        return Value(kind, self.name(instruction))

    def slot(self, kind: ValueKind, initially: Value | None = None) -> str:
        self.size += 1
        self._opening.append(f"%v{self.size} = alloca {kind.llvm}")
        if initially:
            self._opening.append(f"store {initially}, ptr %v{self.size}")
        return f"%v{self.size}"

    def jump(self, target: BasicBlock) -> None:
        self.do(f"br label %{target.label}")

    def branch(self, condition: Value, is_likely: bool = False) -> tuple[BasicBlock, BasicBlock]:
        yes, no = self.new_block(), self.new_block()
        odds = f", {machine.LIKELY}" if is_likely else ""
        self.do(f"br {condition}, label %{yes.label}, label %{no.label}{odds}")
        return yes, no

    def require(self, condition: Value, otherwise: str = "give_up") -> None:
        if condition != TRUE:
            after = self.new_block()
            self.do(f"br {condition}, label %{after.label}, label %{otherwise}, {machine.LIKELY}")
            self.block = after

    def test(self, instruction: str) -> Value:
        return self.let(BOOL, instruction)

    def both(self, a: Value, b: Value) -> Value:
        if a in (TRUE, FALSE) or b in (TRUE, FALSE):
            return FALSE if FALSE in (a, b) else b if a == TRUE else a
        return self.test(f"and {a}, {b.code}")

    def negation(self, a: Value) -> Value:
        return literal(a == FALSE) if a in (TRUE, FALSE) else self.test(f"xor {a}, true")

    def either(self, a: Value, b: Value) -> Value:
        return self.negation(self.both(self.negation(a), self.negation(b)))

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        return self.let(yes.kind, f"select {condition}, {yes}, {no}")

    def only_if(self, condition: Value, find: Callable[[], Value], otherwise: Value) -> Value:
        """Like `select`, but what `find` writes is run only where the condition holds."""
        if condition in (TRUE, FALSE):
            return find() if condition == TRUE else otherwise
        answer = self.slot(otherwise.kind)
        self.do(f"store {otherwise}, ptr {answer}")
        self.block, after = self.branch(condition)
        self.do(f"store {find()}, ptr {answer}")
        self.jump(after)
        self.block = after
        return self.let(otherwise.kind, f"load {otherwise.kind.llvm}, ptr {answer}")

    def pack(self, kind: ValueKind, parts: Sequence[Value]) -> Value:
        whole = Value(kind)
        for number, part in enumerate(parts):
            whole = self.let(kind, f"insertvalue {whole}, {part}, {number}")
        return whole

    def part(self, whole: Value, number: int, kind: ValueKind) -> Value:
        return self.let(kind, f"extractvalue {whole}, {number}")

    def parts(self, whole: Value) -> list[Value]:
        assert isinstance(whole.kind, kinds.Composite)
        return [self.part(whole, number, kind) for number, kind in enumerate(whole.kind.parts)]

    def state(self, name: str, kind: ValueKind = INT) -> Value:
        return self.let(kind, f"load {kind.llvm}, ptr {self.name(machine.field(name))}")

    def spend(self, steps: int, times: Value | None = None) -> None:
        cost = self.name(f"mul {times}, {steps}") if times else steps
        left = self.let(INT, f"sub nsw {self._steps_left()}, {cost}")
        self.do(f"store {left}, ptr {self._steps}")
        self.require(self.test(f"icmp sge {left}, 0"), otherwise="spent")

    def _steps_left(self) -> Value:
        return self.let(INT, f"load i64, ptr {self._steps}")

    def _take_steps(self) -> None:
        self.do(f"store {self.state('steps_left')}, ptr {self._steps}")

    def _hand_steps_on(self) -> None:
        self.do(f"store {self._steps_left()}, ptr {self.name(machine.field('steps_left'))}")

    def call(self, function: str, arguments: Sequence[Value], result: ValueKind) -> Value:
        deeper = self.let(INT, "add i64 %depth, 1")
        self.require(self.test(f"icmp ult {deeper}, {machine.MAX_DEPTH}"))
        passed = ", ".join(map(str, ["ptr %state", "ptr %message", deeper, *arguments]))
        self._hand_steps_on()
        found = self.let(
            result, f"call {result.llvm} {function}({passed}) {machine.INLINE_READILY}"
        )
        self.require(self.test(f"icmp eq {self.state('gave_up')}, 0"))
        self._take_steps()
        return found

    def give_back(self, result: Value) -> None:
        self._hand_steps_on()
        self.do(f"ret {result}")

    def library_call(self, name: str, *arguments: Value) -> Value:
        """Call the C library that Python's own math calls. LLVM may not swap in other code."""
        types = ", ".join("double" for _ in arguments)
        keep = "" if name.startswith("llvm.") else " nobuiltin nounwind willreturn memory(none)"
        self.declarations.add(f"declare double @{name}({types}){keep}")
        return self.let(FLOAT, f"call double @{name}({', '.join(map(str, arguments))})")

    def text(self, heading: str, result: ValueKind) -> str:
        self._opening.append("br label %b1")
        for block in self._blocks:
            if not (block and block[-1].startswith(("br ", "ret "))):
                block.append("br label %give_up")
        blocks = ("\n".join([f"{block.label}:", *block]) for block in self._blocks)
        return "\n".join([heading + " {", *blocks, machine.GIVING_UP, f"ret {Value(result)}", "}"])
