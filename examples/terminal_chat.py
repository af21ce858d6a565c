"""A chat in the terminal. Sending a line while an answer streams supersedes that answer."""

import re
import threading
from contextlib import ExitStack

import click

from latchwork_chat import Conversation, ErrorKind, LlmClient, LlmError, SettingsError, Turn
from latchwork_chat.fault_server import FaultServer

CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Terminal:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.workers: list[threading.Thread] = []
        # Held while revoking and while printing, so no old word lands in a new answer.
        self.screen = threading.Lock()

    def handle(self, line: str) -> None:
        with self.screen:
            before = self.conversation.session.snapshot()
            if line == "/history":
                for question, answer in before["history"]:
                    show(f"you: {question}\nmodel: {answer}\n")
                return
            if before["loading"]:
                show("\n[stopped]\n")
            if line == "/cancel":
                self.conversation.cancel()
            elif line == "/clear":
                self.conversation.clear()
            else:
                worker = threading.Thread(target=self.answer, args=[self.conversation.begin(line)])
                self.workers = [*filter(threading.Thread.is_alive, self.workers), worker]
                worker.start()

    def answer(self, turn: Turn) -> None:
        def show_piece(piece: str) -> None:
            with self.screen:
                if self.conversation.session.is_live(turn.ticket):
                    show(piece)

        try:
            self.conversation.answer(turn, show_piece)
            show("\n")
        except LlmError as error:
            if error.kind is not ErrorKind.CANCELLED:
                show(f"\n[{error}]\n")


def show(text: str) -> None:
    click.echo(CONTROL_CODES.sub("", text), nl=False)


@click.command(epilog="\b\nExample:\n  python examples/terminal_chat.py --config llm.yaml")
@click.option("--base-url", envvar="LATCHWORK_LLM_BASE_URL", help="The provider's address.")
@click.option("--model", help="The model's name.")
@click.option("--config", envvar="LATCHWORK_LLM_CONFIG", help="A YAML file of settings.")
def main(base_url: str | None, model: str | None, config: str | None) -> None:
    """Chat with a provider, whose key is in LATCHWORK_LLM_API_KEY.

    With no address, chat with a fault server on loopback, which needs no key.
    """
    with ExitStack() as stack:
        if not (base_url or config):
            base_url, model = stack.enter_context(FaultServer(pace=0.2)).url, "fault"
            show("This is the fault server: try !stall, !cut or !rate-limit.\n")
        try:
            client = stack.enter_context(LlmClient(base_url=base_url, model=model, config=config))
        except SettingsError as error:
            raise click.UsageError(str(error)) from None
        show("Type a question, /cancel, /clear, /history or /quit.\n")
        terminal = Terminal(Conversation(client))
        for line in filter(None, map(str.strip, click.open_file("-", errors="replace"))):
            if line == "/quit":
                return
            terminal.handle(line)
        for worker in terminal.workers:
            worker.join()


if __name__ == "__main__":
    main()
