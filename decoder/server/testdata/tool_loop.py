"""A streamed tool loop with OpenAI's own client. Its argument is the base URL."""

import json
import sys
from typing import Any

import openai

SCHEMA = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
TOOLS: list[Any] = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]


def main(base_url: str) -> None:
    client = openai.OpenAI(base_url=base_url, api_key="none", max_retries=0)
    messages: list[Any] = []

    def turn(tool_choice: Any, max_tokens: int) -> Any:
        with client.chat.completions.stream(
            model="any",
            messages=messages,
            tools=TOOLS,
            tool_choice=tool_choice,
            parallel_tool_calls=False,
            temperature=0,
            max_completion_tokens=max_tokens,
        ) as stream:
            for _ in stream:
                pass
            choice = stream.current_completion_snapshot.choices[0]
        print(choice.message.content, [call.function.arguments for call in choice.message.tool_calls or []])
        messages.append(choice.message)
        return choice

    for city in ("Oslo", "Lima"):
        messages.append({"role": "user", "content": f"What is the weather in {city}?"})
        choice = turn("required", 400)
        assert choice.finish_reason == "tool_calls"
        (call,) = choice.message.tool_calls
        assert json.loads(call.function.arguments) in ({"city": "Oslo"}, {"city": "Lima"})
        messages.append({"role": "tool", "tool_call_id": call.id, "content": "It is sunny."})
    assert turn("none", 10).message.content


if __name__ == "__main__":
    main(sys.argv[1])
