import base64
import hashlib

from prometheus_client.parser import text_string_to_metric_families


def file_part(content, name="file.bin"):
    return {"raw": base64.b64encode(content).decode(), "filename": name}


def digest_of(content):
    return hashlib.sha256(content).hexdigest()


def metrics_of(api):
    """Each sample by its name, followed by its label's value if it has one."""
    response = api.get("/metrics")
    assert response.status_code == 200
    return {
        " ".join([sample.name.removeprefix("taskbay_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }
