"""The model file and the network formats, read into one validated, immutable Model."""

from stream.model.errors import ModelError
from stream.model.load import load_model, load_models, parse_model
from stream.model.model import OWN, Level, Model, Rule
from stream.model.variable import Variable

__all__ = ["OWN", "Level", "Model", "ModelError", "Rule", "Variable", "load_model", "load_models", "parse_model"]
