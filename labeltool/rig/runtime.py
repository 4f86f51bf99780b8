"""ONNX Runtime, set up in one way for every graph. It is loaded with the first, so that the app starts sooner."""

from typing import TYPE_CHECKING

from labeltool.errors import LabeltoolError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def open_session(graph: bytes) -> "InferenceSession":
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Idle threads would otherwise spin on the cores that decoding the next photo needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise LabeltoolError(f"The model cannot be loaded. Retrain. ({error})") from error
