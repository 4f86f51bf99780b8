"""The Arduino Uno that switches the lights, belts and gates."""

from labeltool.rig.board.driver import AUTO, Board, BoardError
from labeltool.rig.board.protocol import HALTS, Report

__all__ = ["AUTO", "HALTS", "Board", "BoardError", "Report"]
