"""The transcript formats. A file is in the first one that recognises any of its opening records."""

from agentscope.transcripts.formats.atif import Atif
from agentscope.transcripts.formats.claude_code import ClaudeCode, ClaudeStream
from agentscope.transcripts.formats.codex import CodexExec, CodexRollout
from agentscope.transcripts.formats.gemini_cli import GeminiCli
from agentscope.transcripts.formats.inspect import Inspect
from agentscope.transcripts.formats.langfuse import Langfuse
from agentscope.transcripts.formats.message_list import MessageList, MiniSweAgent
from agentscope.transcripts.formats.opencode import Opencode
from agentscope.transcripts.formats.openhands import OpenHands
from agentscope.transcripts.formats.opentelemetry import OpenTelemetry
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.formats.request_log import RequestLog
from agentscope.transcripts.formats.swe_agent import SweAgent

READERS: tuple[type[Reader], ...] = (
    ClaudeCode,
    ClaudeStream,
    CodexRollout,
    CodexExec,
    GeminiCli,
    MiniSweAgent,
    Opencode,
    Atif,
    SweAgent,
    OpenHands,
    Inspect,
    OpenTelemetry,
    Langfuse,
    RequestLog,
    MessageList,
)
