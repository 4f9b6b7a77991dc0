"""The dispatcher's certificate, and the file by which a robot and its dispatcher know each other."""

from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import Field

from courier.core.errors import InputError
from courier.core.files import Stored, is_file, read_yaml, validate, write_secret
from courier.fleet.grants import FOLDER, Grants

SERVER_NAME = "dispatcher"


class Credential(Stored):
    token: str = Field(pattern=r"^robot\.[\w-]+\.[\w-]+$", repr=False)
    certificate: str = Field(pattern=r"^-----BEGIN CERTIFICATE-----")

    @property
    def name(self) -> str:
        return self.token.split(".")[1]


def load_credential(path: Path) -> Credential:
    if not is_file(path):
        raise InputError(f"There is no credential '{path}'. `courier access grant` makes one, where the dispatcher is.")
    return validate(Credential, read_yaml(path), path)


def identity(run: Path) -> Path:
    """The file with the dispatcher's key and certificate. Robots trust this one alone, so it needs no authority."""
    if not is_file(path := run / FOLDER / "dispatcher.pem"):
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, SERVER_NAME)])
        dates = datetime(1970, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)  # a robot's clock may be unset
        builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *dates)
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())
        builder = builder.add_extension(signer, critical=False)  # the verifier insists on it
        pem = serialization.Encoding.PEM
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        write_secret(path, (builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret).decode())
    return path


def issue(run: Path, robot: str, path: Path) -> None:
    """Let a robot in, and write its credential."""
    certificate = x509.load_pem_x509_certificate(identity(run).read_bytes()).public_bytes(serialization.Encoding.PEM)
    with Grants(run).granting("robot", robot) as token:
        write_secret(path, Credential(token=token, certificate=certificate.decode()).model_dump_json(indent=2))
