# The edit distance between every pair of N random 40-letter strings; prints the sum.
import sys


def distance(a, b):
    above = list(range(len(b) + 1))
    for i, p in enumerate(a):
        row = [i + 1]
        for j, q in enumerate(b):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (p != q)))
        above = row
    return above[-1]


def main(n):
    words, x = [], 1
    for _ in range(n):
        word = ""
        for _ in range(40):
            x = x * 48271 % 2147483647
            word += chr(97 + x % 6)
        words.append(word)
    return sum(distance(words[i], words[j]) for i in range(n) for j in range(i))


print(main(int(sys.argv[1])))
