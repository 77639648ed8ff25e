"""A partial shell parser, which finds each command's context: its pipeline, a condition, the background.

It accepts any text. Bash has already run the script, so nothing here needs to find its syntax errors.
"""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_BLANKS = re.compile(r"(?:[ \t\r]+|\\\n|#[^\n]*)*")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_REDIRECTION = re.compile(r"\d*(?:<<<|<<-?|&>>?|>>|[<>]&|>\||<>|[<>](?!\())")
_PLAIN_WORD = re.compile(r"[^\s;&|()<>]+")
_SINGLE_QUOTED = re.compile(r"\$'(?:\\.|[^'\\])*'?|'[^']*'?", re.DOTALL)
_TEST_END = re.compile(r"\s\]\](?![^\s;&|)])|\Z")
_FUNCTION = re.compile(r"function[ \t]+([^\s(){]+)(?:[ \t]*\(\s*\))?|([^\s;&|()<>=$'\"]+)[ \t]*\(\s*\)")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^]]*\])?\+?=")
_BLOCK_ENDS = {"if": "fi", "while": "done", "until": "done", "for": "done", "select": "done", "{": "}"}


@dataclass(eq=False)
class Pipeline:
    """One command, or several that are joined by `|`."""

    inside: "Command | None"
    is_tested: bool
    """Whether the pipeline is the condition of an `if`, `while` or `until`."""
    commands: list["Command"] = field(default_factory=list)
    in_background: bool = False
    followed_by: str = ""
    """`&&`, `||` or nothing."""
    following: "Pipeline | None" = None


@dataclass(eq=False)
class Command:
    """A simple command, or a block such as `( ... )` or `if ... fi`, which has no words."""

    pipeline: Pipeline
    words: list[str] = field(default_factory=list)
    redirections: list[str] = field(default_factory=list)
    is_block: bool = False
    is_subshell: bool = False
    first_line: int = 0
    last_line: int = 0

    @property
    def later(self) -> list["Command"]:
        """The commands after this one in its pipeline."""
        return self.pipeline.commands[self.pipeline.commands.index(self) + 1 :]

    def and_enclosing(self) -> Iterator["Command"]:
        command: Command | None = self
        while command:
            yield command
            command = command.pipeline.inside


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    """The simple commands, in the order in which they start."""
    functions: set[str] = field(default_factory=set)


def parse(text: str) -> Script:
    parser = _Parser(text)
    try:
        while parser.at < len(text):
            parser.read_list(None, ())
    except RecursionError:
        pass  # Commands that were not reached are judged without their surroundings.
    return parser.script


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.script = text, 0, Script()
        self.line_ends = [found.start() for found in re.finditer("\n", text)]
        self.here_documents: list[str] = []

    def peek(self) -> str:
        """The next operator, or the start of the next word."""
        self.take(_BLANKS)
        found = _OPERATOR.match(self.text, self.at) or _PLAIN_WORD.match(self.text, self.at)
        return found[0] if found else self.text[self.at : self.at + 1]

    def take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found[0] if found else ""

    def skip(self) -> str:
        token = self.peek()
        self.at += len(token)
        while token == "\n" and self.here_documents:
            end = re.compile(rf"^\t*{re.escape(self.here_documents.pop(0))}$\n?", re.MULTILINE)
            found = end.search(self.text, self.at)
            self.at = found.end() if found else len(self.text)
        return token

    def skip_line_ends(self) -> None:
        while self.peek() == "\n":
            self.skip()

    def read_list(self, inside: Command | None, ends: tuple[str, ...], is_tested: bool = False) -> str:
        """Reads up to one of `ends`, and returns that."""
        chain: list[Pipeline] = []
        while (token := self.peek()) and token not in ends:
            if token in ("&&", "||") and chain:
                chain[-1].followed_by = self.skip()
                self.skip_line_ends()
            elif token != "(" and _OPERATOR.fullmatch(token):
                self.skip()
                for pipeline in chain:
                    pipeline.in_background = token == "&"
                chain = []
            elif token in ("then", "do", "else", "elif") and not chain:
                is_tested = self.skip() == "elif"
            else:
                chain.append(self.read_pipeline(Pipeline(inside, is_tested)))
                if len(chain) > 1 and chain[-2].followed_by:
                    chain[-2].following = chain[-1]
                elif len(chain) > 1:
                    chain = chain[-1:]
                if self.peek() in ("then", "do", "else", "elif"):
                    chain = []
        return self.skip()

    def read_pipeline(self, pipeline: Pipeline) -> Pipeline:
        while self.peek() in ("!", "time"):
            if self.skip() == "time" and self.peek() == "-p":
                self.skip()
        while True:
            command = Command(pipeline)
            pipeline.commands.append(command)
            self.read_command(command)
            if self.peek() not in ("|", "|&"):
                return pipeline
            if self.skip() == "|&":
                command.redirections.append("2>&1")
            self.skip_line_ends()

    def read_command(self, command: Command) -> None:
        token = self.peek()
        command.first_line = bisect.bisect_left(self.line_ends, self.at) + 1
        if function := _FUNCTION.match(self.text, self.at):
            self.script.functions.add(function[1] or function[2])
            self.at = function.end()
            self.skip_line_ends()
            self.read_command(command)
            return
        if self.text.startswith("((", self.at):
            command.words.append(self.read_brackets("(", ")"))
        elif token == "[[":
            end = _TEST_END.search(self.text, self.at)
            command.words.append(token)
            self.at = end.end() if end else len(self.text)
        elif token in ("(", "case", *_BLOCK_ENDS):
            self.read_block(command, self.skip())
        if not command.is_block:
            self.script.commands.append(command)
        self.read_words(command)
        command.last_line = bisect.bisect_left(self.line_ends, self.at) + 1

    def read_block(self, block: Command, opening: str) -> None:
        block.is_block, block.is_subshell = True, opening == "("
        if opening != "case":
            self.read_list(block, (_BLOCK_ENDS.get(opening, ")"),), is_tested=opening in ("if", "while", "until"))
            return
        while self.peek() not in ("in", "") and self.read_word(block):
            pass
        self.skip()
        end = ""
        while end != "esac":
            while (token := self.peek()) not in (")", "esac", ""):
                _ = self.read_word(block) or self.skip()
            end = self.read_list(block, (";;", ";&", ";;&", "esac")) if token else "esac"

    def read_words(self, command: Command) -> None:
        while self.peek():
            if redirection := self.take(_REDIRECTION):
                self.peek()
                target = self.read_word(command)
                command.redirections.append(redirection + target)
                if redirection.lstrip("0123456789") in ("<<", "<<-"):
                    self.here_documents.append(re.sub(r"""['"\\]""", "", target))
            elif not command.is_block and (word := self.read_word(command)):
                command.words.append(word)
            else:
                return

    def read_word(self, command: Command) -> str:
        start, is_quoted = self.at, False
        while self.at < len(self.text):
            one, two = self.text[self.at], self.text[self.at : self.at + 2]
            if one == "\\":
                self.at += 2
            elif self.text.startswith("$((", self.at) or two == "${":
                self.at += 1
                self.read_brackets(*("{}" if two == "${" else "()"))
            elif two == "$(" or (two in ("<(", ">(") and not is_quoted):
                self.at += 2
                self.read_list(command, (")",))
            elif one == "`":
                self.read_backquotes(command)
            elif is_quoted or one == '"':
                is_quoted ^= one == '"'
                self.at += 1
            elif one == "(" and self.at > start and self.text[self.at - 1] in "=@!+*?":
                self.read_brackets("(", ")")  # An array, or an extended pattern.
            elif one in " \t\r\n;&|()<>":
                break
            elif not self.take(_SINGLE_QUOTED):
                self.at += 1
        return self.text[start : self.at].replace("\\\n", "")

    def read_backquotes(self, command: Command) -> None:
        whole, end = self.text, self.text.find("`", self.at + 1)
        self.text, self.at = whole[:end] if end > 0 else whole, self.at + 1
        self.read_list(command, ())
        self.text, self.at = whole, len(self.text) + 1

    def read_brackets(self, opening: str, closing: str) -> str:
        start, depth = self.at, 0
        while self.at < len(self.text) and (depth or self.at == start):
            depth += (self.text[self.at] == opening) - (self.text[self.at] == closing)
            self.at += 1
        return self.text[start : self.at]
