"""Protocol Buffers messages from a table of their fields, so that no generated code is needed."""

from typing import Any

Schema = dict[str, list[tuple[int, str, str, str | None]]]
"""From a message's name to its fields, each as (number, name, type, default).

A field with no default holds a message. Its type ends in "[]" if it is repeated.
"""


def message_classes(schema: Schema) -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="messages.proto")
    for message_name, fields in schema.items():
        message = file.message_type.add(name=message_name)
        for number, name, type_, default in fields:
            label = kinds.LABEL_REPEATED if type_.endswith("[]") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if default is None:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{type_.removesuffix('[]')}"
            else:
                field.type, field.default_value = getattr(kinds, f"TYPE_{type_.upper()}"), default
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    described = {name: pool.FindMessageTypeByName(name) for name in schema}
    return {name: message_factory.GetMessageClass(one) for name, one in described.items()}
