"""mini-swe-agent's trajectory: a message list, with times, exit codes and token counts under `extra`."""

from agentscope.transcripts.bodies import parse_response
from agentscope.transcripts.formats.message_list import MessageList, listed_messages
from agentscope.transcripts.jsontext import Json, as_dict, as_int, as_text, dig
from agentscope.transcripts.messages import Message, parse_message, read_usage
from agentscope.transcripts.times import time_of


class MiniSweAgent(MessageList):
    name = "mini-swe-agent trajectory"
    clues = ("mini_version", "model_stats", "trajectory_format")

    @staticmethod
    def recognises(record: Json) -> bool:
        if "mini-swe-agent" in as_text(record.get("trajectory_format")) or dig(
            record, "info", "mini_version"
        ):
            return True
        messages = listed_messages(record)[:20] or [record]
        return any(as_text(message.get("content")).startswith("<returncode>") for message in messages)

    def parse(self, record: Json) -> Message | None:
        if record.get("role") == "exit":
            return Message("system")
        # With the Responses API, a reply is logged as the whole response.
        message = parse_response(record) if record.get("object") == "response" else parse_message(record)
        if message is None:
            return None
        extra = as_dict(record.get("extra"))
        response = as_dict(extra.get("response"))
        message.time = time_of(extra) or message.time or time_of(response)
        if response:
            message.usage = read_usage(response)
        # The call that submits the work does run, but is logged as if it had not.
        if extra.get("exception_info") == "action was not executed":
            message.results = []
        for result in message.results:
            result.exit_code = as_int(extra.get("returncode"))
        return message
