# Applies N typed transfers to 500 accounts, checking what the contracts do; prints refused:fees:largest balance.
import sys


class OverdrawnError(Exception):
    pass


def is_account(a):
    return isinstance(a["id"], str) and isinstance(a["cents"], int) and a["tier"] in ("basic", "gold")


def is_transfer(t):
    texts = isinstance(t["from"], str) and isinstance(t["to"], str) and isinstance(t.get("memo", ""), str)
    return texts and isinstance(t["cents"], int)


def fee(account, cents):
    assert is_account(account) and isinstance(cents, int) and cents > 0
    result = 0 if account["tier"] == "gold" else cents // 1000
    assert isinstance(result, int) and 0 <= result <= cents
    return result


def debit(account, transfer):
    assert is_account(account) and is_transfer(transfer) and account["id"] == transfer["from"]
    due = transfer["cents"] + fee(account, transfer["cents"])
    if due > account["cents"]:
        raise OverdrawnError(f"{account['id']} lacks {due - account['cents']} cents")
    result = {**account, "cents": account["cents"] - due}
    assert is_account(result) and result["cents"] >= 0
    return result


def main(n):
    ids = [f"acct{i}" for i in range(500)]
    accounts = {a: {"id": a, "cents": 20000, "tier": "basic" if i % 4 else "gold"} for i, a in enumerate(ids)}
    refused, x = 0, 1
    for _ in range(n):
        x = x * 48271 % 2147483647
        t = {"from": ids[x % 500], "to": ids[x % 499], "cents": x % 4001 + 1}
        try:
            accounts[t["from"]] = debit(accounts[t["from"]], t)
            accounts[t["to"]]["cents"] += t["cents"]
        except OverdrawnError:
            refused += 1
    balances = [a["cents"] for a in accounts.values()]
    return f"{refused}:{500 * 20000 - sum(balances)}:{max(balances)}"


print(main(int(sys.argv[1])))
