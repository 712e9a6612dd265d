"""Arithmetic that gives Python's own results, to the last bit."""

import ast
import sys

from tpet.policy.compiler.code import FALSE, TRUE, Code, Value, literal
from tpet.policy.compiler.kinds import (
    BOOL,
    FLOAT,
    INT,
    LARGEST_WHOLE,
    NONE,
    NUMBER,
    NUMBERS,
    Maybe,
    Unreachable,
    Unsupported,
    noun,
)

SIMPLE = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul"}
COMPARISONS: dict[type, tuple[str, str]] = {
    ast.Eq: ("eq", "oeq"),
    ast.NotEq: ("ne", "une"),
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
}
# Python passes these straight to the C library. None of them can see the sign of a zero.
OF_ONE = (
    "acos", "asin", "atan", "cos", "erf", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2",
    "sin", "tan", "tanh",
)  # fmt: skip
LIBRARY = dict.fromkeys((*OF_ONE, "sqrt", "fabs"), 1) | {"pow": 2, "fmod": 2}
# The `pow` of glibc and of musl errs by under 0.52 of the last place, short of extreme results.
POW_IS_NEARLY_EXACT = sys.platform == "linux"
ROUNDINGS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "int": "trunc", "round": "rint"}


def present(code: Code, value: Value) -> Value:
    """Return a value that must not be None."""
    if value.kind is NONE:
        raise Unreachable
    if not isinstance(value.kind, Maybe):
        return value
    inner, there = code.parts(value)
    code.require(there)
    return inner


def number(code: Code, value: Value) -> Value:
    value = present(code, value)
    if value.kind not in NUMBERS:
        raise Unsupported(f"this takes {noun(value.kind)} for a number")
    return code.let(INT, f"zext {value} to i64") if value.kind is BOOL else value


def as_float(code: Code, value: Value) -> Value:
    value = number(code, value)
    if value.kind is INT:
        return code.let(FLOAT, f"sitofp {value} to double")
    return code.part(value, 0, FLOAT) if value.kind is NUMBER else value


def is_whole(code: Code, value: Value) -> Value:
    return code.part(value, 1, BOOL) if value.kind is NUMBER else literal(value.kind is not FLOAT)


def as_int(code: Code, value: Value) -> Value:
    """Return a value that Python would accept as an index."""
    value = number(code, value)
    if value.kind is INT:
        return value
    code.require(is_whole(code, value))
    return code.let(INT, f"fptosi {as_float(code, value)} to i64")


def _is_below(code: Code, value: Value, limit: float) -> Value:
    size = code.library_call("llvm.fabs.f64", value)
    return code.test(f"fcmp olt {size}, {literal(float(limit)).code}")


def is_finite(code: Code, value: Value) -> Value:
    return _is_below(code, value, float("inf"))


def is_nan(code: Code, value: Value) -> Value:
    return code.test(f"fcmp uno {value}, {value.code}")


def _result(code: Code, value: Value, whole: Value) -> Value:
    """Return a float, as the int that Python would hold if `whole` is true."""
    if whole == FALSE:
        return value
    code.require(code.either(code.negation(whole), _is_below(code, value, LARGEST_WHOLE)))
    if whole == TRUE:
        return code.let(INT, f"fptosi {value} to i64")
    return code.pack(NUMBER, [value, whole])


def binary(code: Code, operator: ast.operator, a: Value, b: Value) -> Value:
    a, b = number(code, a), number(code, b)
    if a.kind is INT and b.kind is INT and type(operator) in SIMPLE:
        if isinstance(operator, ast.Mult):  # the only one that can pass 64 bits
            checked = code.name(f"call {{i64, i1}} @llvm.smul.with.overflow.i64({a}, {b})")
            code.require(code.negation(code.test(f"extractvalue {{i64, i1}} {checked}, 1")))
        result = code.let(INT, f"{SIMPLE[type(operator)]} nsw {a}, {b.code}")
        shifted = code.let(INT, f"add {result}, {LARGEST_WHOLE}")
        code.require(code.test(f"icmp ult {shifted}, {2 * LARGEST_WHOLE}"))
        return result
    if a.kind is INT and b.kind is INT and isinstance(operator, ast.FloorDiv | ast.Mod):
        return _whole_division(code, a, b)[isinstance(operator, ast.Mod)]
    if isinstance(operator, ast.BitAnd | ast.BitOr | ast.LShift | ast.RShift):
        return _bitwise(code, operator, as_int(code, a), as_int(code, b))
    whole = code.both(is_whole(code, a), is_whole(code, b))
    x, y = as_float(code, a), as_float(code, b)
    if type(operator) in SIMPLE:
        return _result(code, code.let(FLOAT, f"f{SIMPLE[type(operator)]} {x}, {y.code}"), whole)
    if isinstance(operator, ast.Pow):
        if not (b.kind is INT and b.code.isdigit()):
            whole = code.both(whole, code.test(f"fcmp oge {y}, 0.0"))
        is_square = b in (literal(2), literal(2.0)) and POW_IS_NEARLY_EXACT
        return _result(code, _squared(code, x) if is_square else library(code, "pow", x, y), whole)
    code.require(code.test(f"fcmp une {y}, 0.0"))
    if isinstance(operator, ast.Div):
        return code.let(FLOAT, f"fdiv {x}, {y.code}")
    return _result(code, _float_division(code, x, y)[isinstance(operator, ast.Mod)], whole)


def _squared(code: Code, x: Value) -> Value:
    """`pow` can differ from the product only where the exact square is close to a tie."""
    product = code.let(FLOAT, f"fmul {x}, {x.code}")
    error = code.library_call("llvm.fma.f64", x, x, negative(code, product))
    overstated = code.let(FLOAT, f"fmul {error}, 1.0625")
    moved = code.let(FLOAT, f"fadd {product}, {overstated.code}")
    is_doubtful = code.test(f"fcmp une {moved}, {product.code}")  # as is what is not finite
    is_tiny = code.both(code.test(f"fcmp une {x}, 0.0"), _is_below(code, x, 2**-50))
    is_extreme = code.either(is_tiny, code.negation(_is_below(code, x, 2**50)))
    return code.only_if(
        code.either(is_doubtful, is_extreme), lambda: library(code, "pow", x, literal(2)), product
    )


def _bitwise(code: Code, operator: ast.operator, a: Value, b: Value) -> Value:
    if isinstance(operator, ast.LShift | ast.RShift):
        code.require(code.test(f"icmp ult {b}, 53"))
    if isinstance(operator, ast.LShift):
        return binary(code, ast.Mult(), a, code.let(INT, f"shl i64 1, {b.code}"))
    instruction = {ast.BitAnd: "and", ast.BitOr: "or"}.get(type(operator), "ashr")
    return code.let(INT, f"{instruction} {a}, {b.code}")


def _whole_division(code: Code, a: Value, b: Value) -> tuple[Value, Value]:
    """Return the quotient, rounded down, and the remainder."""
    code.require(code.test(f"icmp ne {b}, 0"))
    quotient, rest = code.let(INT, f"sdiv {a}, {b.code}"), code.let(INT, f"srem {a}, {b.code}")
    signs = code.let(INT, f"xor {rest}, {b.code}")
    over = code.both(code.test(f"icmp ne {rest}, 0"), code.test(f"icmp slt {signs}, 0"))
    return (
        code.select(over, code.let(INT, f"sub {quotient}, 1"), quotient),
        code.select(over, code.let(INT, f"add {rest}, {b.code}"), rest),
    )


def _float_division(code: Code, x: Value, y: Value) -> tuple[Value, Value]:
    rest = library(code, "fmod", x, y)
    quotient = code.let(FLOAT, f"fdiv {code.let(FLOAT, f'fsub {x}, {rest.code}')}, {y.code}")
    code.require(is_finite(code, quotient))
    below = [code.test(f"fcmp olt {each}, 0.0") for each in (rest, y)]
    over = code.both(
        code.test(f"fcmp une {rest}, 0.0"), code.test(f"xor {below[0]}, {below[1].code}")
    )
    rest = code.select(over, code.let(FLOAT, f"fadd {rest}, {y.code}"), rest)
    quotient = code.select(over, code.let(FLOAT, f"fsub {quotient}, 1.0"), quotient)
    # The division above may have come out a little under the whole number that it stands for.
    floor = code.library_call("llvm.floor.f64", quotient)
    short = code.test(f"fcmp ogt {code.let(FLOAT, f'fsub {quotient}, {floor.code}')}, 0.5")
    return code.select(short, code.let(FLOAT, f"fadd {floor}, 1.0"), floor), rest


def negative(code: Code, value: Value) -> Value:
    value = number(code, value)
    if value.kind is INT:
        is_literal = value.code.isdigit()
        return (
            literal(-int(value.code)) if is_literal else code.let(INT, f"sub i64 0, {value.code}")
        )
    flipped = code.let(FLOAT, f"fneg {as_float(code, value)}")
    return flipped if value.kind is FLOAT else code.pack(NUMBER, [flipped, is_whole(code, value)])


def absolute(code: Code, value: Value) -> Value:
    value = number(code, value)
    return code.select(compare(code, ast.Lt, value, literal(0)), negative(code, value), value)


def compare(code: Code, operator: type, a: Value, b: Value) -> Value:
    a, b = number(code, a), number(code, b)
    of_ints, of_floats = COMPARISONS[operator]
    if a.kind is INT and b.kind is INT:
        return code.test(f"icmp {of_ints} {a}, {b.code}")
    return code.test(f"fcmp {of_floats} {as_float(code, a)}, {as_float(code, b).code}")


def library(code: Code, name: str, *arguments: Value) -> Value:
    """Call a function of math. Each of Python's errors shows as a result that is not finite."""
    symbol = f"llvm.{name}.f64" if name in ("sqrt", "fabs") else name
    result = code.library_call(symbol, *(as_float(code, each) for each in arguments))
    if name != "fabs":
        code.require(is_finite(code, result))
    return result


def rounded(code: Code, how: str, value: Value) -> Value:
    value = number(code, value)
    if value.kind is INT:
        return value
    value = as_float(code, value)
    if ROUNDINGS[how] != "trunc":  # which becoming an int does anyway
        value = code.library_call(f"llvm.{ROUNDINGS[how]}.f64", value)
    return _result(code, value, TRUE)


def rounded_to(code: Code, value: Value, digits: Value) -> Value:
    """Python rounds the exact decimal value, so a half that scaling made is not a tie."""
    value, digits = number(code, value), as_int(code, digits)
    code.require(code.test(f"icmp ule {digits}, 22"))  # a larger power of ten is not exact
    if value.kind is INT:
        return value
    x, is_known = as_float(code, value), digits.code.isdigit() and int(digits.code) <= 22
    scale = (
        literal(1.0 * 10 ** int(digits.code))
        if is_known
        else library(code, "pow", literal(10), digits)
    )
    scaled = code.let(FLOAT, f"fmul {x}, {scale.code}")
    error = code.library_call("llvm.fma.f64", x, scale, negative(code, scaled))
    nearest = code.library_call("llvm.rint.f64", scaled)
    gap = code.library_call("llvm.fabs.f64", code.let(FLOAT, f"fsub {scaled}, {nearest.code}"))
    is_half = code.test(f"fcmp oeq {gap}, 0.5")
    for side, direction in ("ogt", "ceil"), ("olt", "floor"):
        leans = code.both(is_half, code.test(f"fcmp {side} {error}, 0.0"))
        nearest = code.select(leans, code.library_call(f"llvm.{direction}.f64", scaled), nearest)
    stays = code.either(is_whole(code, value), code.negation(_is_below(code, scaled, 2**55)))
    code.require(code.either(stays, _is_below(code, scaled, 2**52)))
    found = code.select(stays, x, code.let(FLOAT, f"fdiv {nearest}, {scale.code}"))
    return _result(code, found, is_whole(code, value))
