"""Publishes an event over gRPC. Generate the package `malote` from the protos first, as docs/moving-in.md shows."""

import json
import os

import grpc

from malote.v1.event_pb2 import Event, PublishRequest
from malote.v1.event_pb2_grpc import EventServiceStub


def main() -> None:
    event = Event(
        tenant_id="acme",
        type="deal.won",
        data=json.dumps({"deal": 8, "amount": 1200}).encode(),
        # With an id of your own, a call that failed is safe to repeat.
        id="deal-8-won",
        ordering_key="deal-8",
    )
    # For an https:// server: grpc.secure_channel(address, grpc.ssl_channel_credentials())
    with grpc.insecure_channel(os.environ["MALOTE_SERVER"].removeprefix("http://")) as channel:
        answer = EventServiceStub(channel).Publish(
            PublishRequest(events=[event]),
            metadata=(("authorization", f"Bearer {os.environ['MALOTE_TOKEN']}"),),
            timeout=10,
        )
    for result in answer.results:
        print(f"{result.id}: deliveries={result.deliveries} duplicate={result.duplicate}")


if __name__ == "__main__":
    main()
