from taskbay.protocol.extensions import FORM_TYPE


def choice_form(options):
    schema = {"type": "object", "properties": {"region": {"type": "string", "enum": options}}}
    return {"data": {"schema": schema}, "mediaType": FORM_TYPE}
