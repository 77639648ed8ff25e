"""The official MCP client, talking to a real `autolab mcp` process."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from tests.support.site import AUTOLAB


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def _call(self, tool, arguments, *, is_error):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert bool(result.is_error) == is_error, content.text
        return content.text

    def __call__(self, tool, /, **arguments):
        return self._call(tool, arguments, is_error=False)

    def error(self, tool, /, **arguments):
        return self._call(tool, arguments, is_error=True)


@contextmanager
def agent_in(folder, *args, name="test-agent", mode="auto", **env):
    command = [*AUTOLAB, "mcp", *args]
    server = StdioServerParameters(command=command[0], args=command[1:], env=folder.site.env | env, cwd=folder.path)
    client = Client(server, client_info=Implementation(name=name, version="1"), mode=mode)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)
