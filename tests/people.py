"""Accounts for tests."""

from labeltool.records import Role
from labeltool.workflow.access import people, sign_in

PASSWORD = "pipette lantern river"
ROLES = {"Tess": Role.TECHNICIAN, "Tom": Role.TECHNICIAN, "Rita": Role.REVIEWER}


def staff(workspace):
    """Ada is the administrator."""
    people.make_administrator(workspace, "Ada", PASSWORD)
    for name, role in ROLES.items():
        people.add(workspace, name, role, PASSWORD)
    return workspace


def token_of(workspace, name, password=PASSWORD):
    return sign_in.sign_in(workspace, name, password, "127.0.0.1")


def signed_in(workspace, name, password=PASSWORD):
    return sign_in.identify(workspace, token_of(workspace, name, password))
