"""Values on their way in and out."""

import enum
import json
import random
import unittest

from programs import ECHO, give, program

import llmol

echo = llmol.Engine().load(ECHO).run


def any_value(rng, depth):
    def text():
        return "".join(rng.choices('ab"\\/\n\0,:]}é😀', k=rng.randrange(6)))

    scalars = [None, True, False, text(), rng.randint(-(2 ** rng.randrange(130)), 2**64), rng.gauss(0, 9) ** 99, -0.0]
    match rng.randrange(3 if depth else 1):
        case 0:
            return rng.choice(scalars)
        case 1:
            return [any_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        case _:
            return {text(): any_value(rng, depth - 1) for _ in range(rng.randrange(4))}


class Values(unittest.TestCase):
    def test_any_value_comes_back_as_it_went_in(self):
        rng = random.Random(1)
        for _ in range(2000):
            value = any_value(rng, 4)
            self.assertEqual(json.dumps(echo(value)), json.dumps(value))

    def test_ints_are_exact_past_the_digits_that_python_converts(self):
        for value in (2**63 - 1, 2**63, -(2**63) - 1, -(7**9000)):
            self.assertTrue(echo(value) == value)

    def test_tuples_and_subclasses_pass_as_what_they_are(self):
        size, colour = enum.IntEnum("Size", "S M"), enum.StrEnum("Colour", "red")
        self.assertEqual(repr(echo((size.M, {colour.red: 1.0}))), "[2, {'red': 1.0}]")

    def test_what_is_not_json_is_named(self):
        ring = []
        ring.append(ring)
        for value, error, words in [
            ({1}, TypeError, "a set is not JSON"),
            ([{1: 2}], TypeError, "must be str, not int"),
            (float("nan"), ValueError, "NaN is not JSON"),
            (ring, ValueError, "holds itself"),
            ("\ud800", UnicodeEncodeError, "surrogates"),
            (1 << 10**8, ValueError, "bits at most"),
        ]:
            self.assertRaisesRegex(error, words, echo, value)

    def test_a_result_may_nest_to_any_depth(self):
        nested = llmol.Engine().load(program(give("${reduce(range(50000), (inner, n) => [inner], null)}"))).run()
        depth = 0
        while nested:
            (nested,), depth = nested, depth + 1
        self.assertEqual(depth, 50000)
