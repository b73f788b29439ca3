"""A transport that answers some requests itself, and passes the rest to the real servers."""

import httpx


class Tampering(httpx.AsyncBaseTransport):
    """`answer(request)` is a coroutine that gives a reply, or None to let the request through."""

    def __init__(self, answer=None):
        self.answer = answer
        self.paths = []
        self._upstream = httpx.AsyncHTTPTransport(verify=False)

    async def handle_async_request(self, request):
        self.paths.append(request.url.path)
        reply = self.answer and await self.answer(request)
        return reply or await self._upstream.handle_async_request(request)

    async def aclose(self):
        await self._upstream.aclose()


async def forget_applications(request):
    """As a ResourceManager answers once it has dropped an application."""
    if request.url.path.startswith("/ws/v1/cluster/apps/"):
        error = {"exception": "NotFoundException", "message": "app with id: x not found"}
        return httpx.Response(404, json={"RemoteException": error})
    if request.url.path.startswith("/proxy/"):
        return httpx.Response(404, html="<html>Application could not be found</html>")
    return None
