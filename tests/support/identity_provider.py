"""`oidc-provider-mock` on a thread, with a way to spoil what it answers."""

import base64
import hashlib
import json
import threading
from contextlib import contextmanager
from operator import attrgetter
from urllib.parse import parse_qsl, urlsplit

import flask
import oidc_provider_mock
import pytest
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from joserfc import jwt
from joserfc.jwk import RSAKey
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class IdentityProvider:
    """`claims` replaces claims of the ID token, and None removes one. `signer` may be "other" or "none"."""

    def __init__(self, app):
        self.url, self.secrets, self._challenges = None, [], {}
        self.reset()
        app.before_request(self._refuse)
        app.after_request(self._spoil)

    def reset(self):
        self.claims, self.signer, self.outage = {}, None, None

    def _refuse(self):
        """The mock ignores PKCE, so it is enforced here."""
        if self.outage:
            return self.outage
        if flask.request.path == "/oauth2/token":
            verifier = flask.request.form["code_verifier"]
            self.secrets += [verifier, flask.request.form["code"]]
            challenge = ("S256", _encoded(hashlib.sha256(verifier.encode()).digest()))
            if self._challenges[flask.request.form["code"]] != challenge:
                return {"error": "invalid_grant"}, 400
        return None

    def _spoil(self, response):
        if code := dict(parse_qsl(urlsplit(response.location or "").query)).get("code"):
            asked = flask.request.args
            self._challenges[code] = (asked["code_challenge_method"], asked["code_challenge"])
        if flask.request.path == "/oauth2/token" and response.status_code == 200:
            tokens = response.json
            if self.claims or self.signer:
                tokens["id_token"] = self._signed_again(tokens["id_token"])
            self.secrets += [tokens["id_token"], tokens["access_token"]]
            response.set_data(json.dumps(tokens))
        return response

    def _signed_again(self, id_token):
        key = RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True))
        token = jwt.decode(id_token, key)
        claims = {name: value for name, value in (token.claims | self.claims).items() if value is not None}
        if self.signer == "none":
            return ".".join(
                [*(_encoded(json.dumps(part).encode()) for part in ({"alg": "none"}, claims)), ""]
            )
        return jwt.encode(token.header, claims, RSAKey.generate_key() if self.signer == "other" else key)


def _fit_to_authlib(patch):
    """The mock uses three names that Authlib 1.10 dropped from its server side. Jurat needs none."""
    for name in ("redirect_uri", "data"):
        patch.setattr(FlaskOAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)

    def setting(grant, name):
        return grant.get_jwt_config(None)[name]

    patch.setattr(OpenIDCode, "get_client_claims", lambda grant, _: {"iss": setting(grant, "iss")})
    patch.setattr(OpenIDCode, "resolve_client_private_key", lambda grant, _: setting(grant, "key"))


@contextmanager
def identity_provider():
    app = oidc_provider_mock.app(require_nonce=True)
    provider, server = IdentityProvider(app), make_server("127.0.0.1", 0, app, threaded=True)
    provider.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        with pytest.MonkeyPatch.context() as patch:
            _fit_to_authlib(patch)
            yield provider
    finally:
        server.shutdown()
        server.server_close()
