"""A loopback provider that also lists its models, as a server of the user's own does."""

from tests.agents.loopback import Loopback


class ModelServer(Loopback):
    def __init__(self, *models, key=None):
        super().__init__()
        self.listing = {"object": "list", "data": [{"id": model, "object": "model"} for model in models]}
        self.listed = []  # the path and the key of each request for the list
        self.address = f"{self.url}/v1"

        class Handler(self.RequestHandlerClass):
            def do_GET(self):
                given = self.headers.get("Authorization", "").removeprefix("Bearer ")
                self.server.listed.append((self.path, given))
                if key and given != key:
                    return self.send_whole(401, {"error": f"{given} is no key"})
                return self.send_whole(200 if self.path == "/v1/models" else 404, self.server.listing)

        self.RequestHandlerClass = Handler
