"""Secrets: a `SecretInput` never stands on the command line, and is masked wherever it would be printed."""

import hmac

from tooli import SecretInput, StdinOr, Tooli
from tooli.annotations import Idempotent, ReadOnly
from tooli.errors import AuthError

app = Tooli(
    "signer",
    "Sign and check webhook payloads with HMAC-SHA256.",
    "1.0.0",
    triggers=["webhook signature", "HMAC"],
    anti_triggers=["encryption", "public-key signatures"],
)

FILES = {"key.txt": "correct-horse\n", "payload.json": "{}"}
SIGNATURE = hmac.new(b"correct-horse", b"{}", "sha256").hexdigest()


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="You are sending a webhook, or testing a receiver.",
    examples=[
        {"args": ["payload.json", "--key-file", "key.txt"], "files": FILES, "expected_output": SIGNATURE}
    ],
    error_codes={"E2001": "No key was given"},
)
def sign(payload: StdinOr[bytes], key: SecretInput[str]) -> str:
    """Compute a payload's signature.

    Args:
        payload: The exact bytes that are sent.
        key: The shared key.
    """
    return hmac.new(key.encode(), payload, "sha256").hexdigest()


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="You received a webhook and must know that it is genuine.",
    examples=[
        {
            "args": [SIGNATURE, "payload.json", "--key-file", "key.txt"],
            "files": FILES,
            "expected_output": True,
        }
    ],
    error_codes={"E2010": "The signature is not this payload's"},
)
def check(signature: str, payload: StdinOr[bytes], key: SecretInput[str]) -> bool:
    """Fail unless a signature fits the payload.

    Args:
        signature: The hexadecimal digest that came with it.
        payload: The exact bytes that were received.
        key: The shared key.
    """
    if not hmac.compare_digest(signature.lower().encode(), sign(payload, key).encode()):
        raise AuthError("The signature does not match.", code="E2010", suggestion="Do not trust the payload.")
    return True


if __name__ == "__main__":
    app()
