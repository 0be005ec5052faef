"""Readings sealed with AES-128-GCM. Keys come from the operating system, and live in memory alone."""

import struct
from typing import Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

# Patient, sensor and class, which are authenticated but readable; then the nonce: sensor id and counter.
HEADER, NONCE, PAYLOAD = struct.Struct(">IBB"), struct.Struct(">IQ"), struct.Struct(">f")
SEALED_FROM = HEADER.size + NONCE.size
FRAME_BYTES = SEALED_FROM + PAYLOAD.size + 16
CRITICAL, ROUTINE = 0b00, 0b01

Rejection = Literal["tampered", "replayed"]


class Link:
    """Both ends of one hub's traffic, under a fresh key. A counter for each sensor keeps nonces unique."""

    def __init__(self) -> None:
        self._cipher = AESGCM(AESGCM.generate_key(128))
        self._sent: dict[int, int] = {}
        self._accepted: dict[int, int] = {}

    def seal(self, patient: int, sensor: int, critical: bool, reading: float) -> bytes:
        counter = self._sent[sensor] = self._sent.get(sensor, 0) + 1
        header = HEADER.pack(patient, sensor, CRITICAL if critical else ROUTINE)
        nonce = NONCE.pack(sensor, counter)
        return header + nonce + self._cipher.encrypt(nonce, PAYLOAD.pack(reading), header)

    def open(self, frame: bytes) -> float | Rejection:
        """The tag is checked first, so that a forged counter cannot lock out later frames."""
        nonce = frame[HEADER.size : SEALED_FROM]
        if len(frame) != FRAME_BYTES:
            return "tampered"
        try:
            payload = self._cipher.decrypt(nonce, frame[SEALED_FROM:], frame[: HEADER.size])
        except InvalidTag:
            return "tampered"
        sensor, counter = NONCE.unpack(nonce)
        if counter <= self._accepted.get(sensor, 0):
            return "replayed"
        self._accepted[sensor] = counter
        reading: float = PAYLOAD.unpack(payload)[0]
        return reading
