"""The JSON that the ResourceManager takes as a submission, on every Hadoop version."""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from typing import Any

from aioyarnmr.models.applications import ApplicationSubmission


def submission_body(submission: ApplicationSubmission) -> dict[str, Any]:
    """`submission` as the body of `POST /apps`."""
    resources = {
        name: {
            "resource": resource.uri,
            "type": resource.type,
            "visibility": resource.visibility,
            "size": resource.size,
            "timestamp": resource.timestamp,
        }
        for name, resource in submission.resources.items()
    }
    body = {
        "application-id": submission.id,
        "application-name": submission.name,
        "application-type": submission.type,
        "application-tags": {"tag": list(submission.tags)},
        "queue": submission.queue,
        "priority": submission.priority,
        "max-app-attempts": submission.max_attempts,
        "resource": {"memory": submission.memory_mb, "vCores": submission.vcores},
        "app-node-label-expression": submission.node_label_expression,
        "am-container-node-label-expression": submission.am_node_label_expression,
        "reservation-id": submission.reservation_id,
        "cancel-tokens-when-complete": submission.cancel_tokens_when_complete,
        "am-container-spec": {
            "commands": {"command": submission.command},
            "local-resources": _entries(resources),
            "environment": _entries(submission.environment),
            "application-acls": _entries(submission.acls),
            "credentials": {
                "tokens": _encoded(submission.tokens),
                "secrets": _encoded(submission.secrets),
            },
        },
    }
    return {name: value for name, value in body.items() if value is not None}


def _entries(mapping: Mapping[str, Any]) -> dict[str, Any]:
    # A plain JSON object would be accepted, and silently dropped.
    return {"entry": [{"key": key, "value": value} for key, value in mapping.items()]}


def _encoded(mapping: Mapping[str, bytes]) -> dict[str, Any]:
    return _entries({key: urlsafe_b64encode(raw).decode() for key, raw in mapping.items()})
