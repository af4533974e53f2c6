from console.states import Look
from taskbay.approvals.models import Risk, Status

STATUSES: dict[str, Look] = {
    Status.PENDING: Look("Pending", "clock", "warning"),
    Status.APPROVED: Look("Approved", "circle-check", "success"),
    Status.REJECTED: Look("Rejected", "circle-x", "danger"),
    Status.EXPIRED: Look("Expired", "timer-off", "neutral"),
    Status.SUPERSEDED: Look("Superseded", "circle-slash", "neutral"),
}

RISKS: dict[str, Look] = {
    Risk.UNSTATED: Look("Risk not stated", "shield", "neutral"),
    Risk.LOW: Look("Low risk", "shield", "neutral"),
    Risk.MEDIUM: Look("Medium risk", "shield-alert", "warning"),
    Risk.HIGH: Look("High risk", "shield-alert", "danger"),
}
