"""The errors of chats."""


class TemplateError(ValueError):
    """The chat template is faulty or over a limit, refuses the chat, or would not show all of it faithfully."""


class ContextOverflow(ValueError):
    """What must be kept of a chat takes `tokens`, which with `reserve` is `excess` more than `window`."""

    def __init__(self, tokens: int, window: int, reserve: int, advice: str) -> None:
        super().__init__(tokens, window, reserve, advice)
        self.tokens, self.window, self.reserve = tokens, window, reserve
        self.excess = tokens + reserve - window

    def __str__(self) -> str:
        return (
            f"the chat is {self.excess} {'token' if self.excess == 1 else 'tokens'} over the window of {self.window}: "
            f"it takes {self.tokens}, and {self.reserve} are reserved for the answer; {self.args[3]}"
        )
