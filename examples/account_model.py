"""latchwork audit examples/account.jsonl --model examples/account_model.py:Account"""


class Account:
    def init(self):
        return 0

    def step(self, balance, call):
        match call.op, call.args:
            case "deposit", [amount]:
                return balance + amount, None
            case "withdraw", [amount]:
                return (balance - amount, True) if amount <= balance else (balance, False)
            case "balance", []:
                return balance, balance
