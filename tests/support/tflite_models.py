"""Makes small TFLite models, runs any in LiteRT's own interpreter, and asks where nodes run."""

import subprocess

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from harness import BIN


class Model:
    """A graph to add tensors and operators to, in order."""

    def __init__(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators = [], []
        self.model = schema.ModelT()
        self.model.version, self.model.description = 3, "a test"
        self.model.subgraphs, self.model.buffers = [self.graph], [schema.BufferT()]
        self.model.operatorCodes, self.model.metadata = [], []

    def tensor(self, name, shape, dtype="float32", quantization=None, value=None):
        """An axis of -1 is dynamic."""
        tensor = schema.TensorT()
        tensor.name, tensor.type = name, getattr(schema.TensorType, dtype.upper())
        tensor.shape = [abs(axis) for axis in shape]
        tensor.shapeSignature = shape if -1 in shape else None
        if quantization:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = ([q] for q in quantization)
        if value is not None:
            tensor.buffer = self._buffer(np.asarray(value, dtype).tobytes())
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def operator(self, kind, inputs, output):
        """`kind` is a builtin's name or code, or else a custom operator's name."""
        code, node = schema.OperatorCodeT(), schema.OperatorT()
        builtin = kind if isinstance(kind, int) else getattr(schema.BuiltinOperator, kind, None)
        if builtin is None:
            builtin, code.customCode = schema.BuiltinOperator.CUSTOM, kind
        code.builtinCode, code.deprecatedBuiltinCode = builtin, min(builtin, 127)
        node.opcodeIndex, node.inputs, node.outputs = len(self.graph.operators), inputs, [output]
        self.model.operatorCodes.append(code)
        self.graph.operators.append(node)
        return output

    def note(self, name, value):
        entry = schema.MetadataT()
        entry.name, entry.buffer = name, self._buffer(value)
        self.model.metadata.append(entry)

    def save(self, path, outputs=None):
        """The first tensor is the input, and by default the last is the output."""
        self.graph.inputs, self.graph.outputs = [0], outputs or [len(self.graph.tensors) - 1]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path

    def _buffer(self, contents):
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(contents, np.uint8)
        return len(self.model.buffers) - 1


def chain(*kinds, shape=(1, 8, 8, 3)):
    """Operators of one f32 input each, in a row."""
    model = Model()
    last = model.tensor("image", shape)
    for index, kind in enumerate(kinds):
        last = model.operator(kind, [last], model.tensor(f"step{index}", shape))
    return model


def interpret(path, tensor):
    """The outputs by name."""
    interpreter = Interpreter(str(path), num_threads=1)
    index = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(index, tensor.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(index, tensor)
    interpreter.invoke()
    outputs = interpreter.get_output_details()
    return {output["name"]: interpreter.get_tensor(output["index"]) for output in outputs}


def load(path, **keys):
    """Loads it into a backend. Gives "INDEX TYPE PROVIDER DEVICE" of each node, and the threads."""
    arguments = [str(word) for pair in keys.items() for word in pair]
    output = subprocess.check_output([BIN / "print_placement", path, *arguments], text=True)
    *nodes, threads = output.splitlines()
    return nodes, int(threads)
