"""Messages and tools that the tests of chats share."""


def say(role, content, **fields):
    return {"role": role, "content": content, **fields}


def call(name="get_weather", arguments='{"city": "Köln"}', id="call_1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def tool(name="get_weather", description="The weather in a <city> & around."):
    city = {"type": "string", "description": "Such as Köln"}
    parameters = {"type": "object", "properties": {"city": city}, "required": ["city"]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


PLAIN = [
    say("system", "Answer briefly."),
    say("user", "  What is 2 + 2?\n"),
    say("assistant", "\n4, or 四."),
    say("user", "And in Köln? 🙂"),
]
WITH_CALL = [
    say("system", "Answer briefly."),
    say("user", "Is it raining?"),
    say("assistant", None, tool_calls=[call()]),
    say("tool", '{"rain": true}', tool_call_id="call_1"),
]
