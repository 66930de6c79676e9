"""A user at a terminal, with a model server whose replies depend on the prompt alone."""

import hashlib
import json
import os
import subprocess

from tests.support import command


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def respond(call):
    """One prompt in four gets nothing usable, even when it is asked again."""
    luck = int(digest(call.user.rpartition("YOUR REPLY")[0]), 16)
    if luck % 4 == 0:
        return call.completion("I pass")
    reply = json.loads(call.sample)
    if "vote" in reply:
        reply["vote"] = "guilty" if luck % 3 else "not_guilty"
    return call.completion(json.dumps(reply))


class User:
    """Stored plans and cache keys hold the server's address, which must not change with its port.

    So they name `http://model.invalid`, and the loopback provider answers as the proxy.
    """

    def __init__(self, folder, provider):
        self.folder, self.provider = folder, provider
        provider.respond = respond

    def attempt(self, line):
        program, *words = line.split()
        env = {key: value for key, value in os.environ.items() if "_proxy" not in key.lower()}
        env |= {"http_proxy": self.provider.url, "HF_HUB_OFFLINE": "1"}
        env |= {"ANTHROPIC_API_KEY": "none", "OPENAI_API_KEY": "none"}
        words = command(program), *words
        return subprocess.run(words, cwd=self.folder, env=env, capture_output=True, text=True)

    def run(self, line):
        done = self.attempt(line)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def read(self, path):
        return json.loads((self.folder / path).read_bytes())

    def write(self, path, value):
        (self.folder / path).write_text(json.dumps(value))

    @property
    def paid_for(self):
        """A hash of each prompt that has reached the server."""
        return sorted(digest(call.system + call.user) for call in self.provider.calls)
