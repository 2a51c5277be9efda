# Tokenizes, parses and evaluates N formulas; prints a hash of their values.
import sys

POWER = {"+": 1, "-": 1, "*": 2}


def tokenize(text):
    tokens, i = [], 0
    while i < len(text):
        c, start = text[i], i
        i += 1
        if c.isdigit():
            while i < len(text) and text[i].isdigit():
                i += 1
            tokens.append({"kind": "number", "value": int(text[start:i])})
        elif c.isalpha():
            while i < len(text) and text[i].isalpha():
                i += 1
            tokens.append({"kind": "name", "value": text[start:i]})
        elif c != " ":
            tokens.append({"kind": c})
    tokens.append({"kind": "end"})
    return tokens


def parse(tokens, start, least):
    left, at = tokens[start], start + 1
    if left["kind"] == "(":
        left, at = parse(tokens, at, 1)
        at += 1
    while POWER.get(tokens[at]["kind"], 0) >= least:
        sign = tokens[at]["kind"]
        right, at = parse(tokens, at + 1, POWER[sign] + 1)
        left = {"kind": sign, "left": left, "right": right}
    return left, at


def evaluate(node, env):
    match node["kind"]:
        case "number":
            return node["value"]
        case "name":
            return env[node["value"]]
        case "+":
            return evaluate(node["left"], env) + evaluate(node["right"], env)
        case "-":
            return evaluate(node["left"], env) - evaluate(node["right"], env)
        case "*":
            return evaluate(node["left"], env) * evaluate(node["right"], env)


def main(n):
    x, h = 1, 0
    for _ in range(n):
        x = x * 48271 % 2147483647
        formula = f"(price + {x % 1000}) * count + {x % 77} * (tax + 12 * (count + {x % 9})) - tax"
        tree, _ = parse(tokenize(formula), 0, 1)
        for k in range(1, 4):
            h = (h * 31 + evaluate(tree, {"price": 250, "count": k, "tax": 19})) % 1000000007
    return h


print(main(int(sys.argv[1])))
