import pytest
from pydantic import ValidationError

from clients.identity_provider import SignInConfig
from engine.access import Project
from engine.calibration.labels import Chosen
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.people import Membership, NotIdentified, Role, identify
from engine.validation import Invalid
from services.calibration.labels import ReviewAnswer, build_label

CLAIMS = {"iss": "https://login.example.com", "sub": "1", "email": "reviewer@example.com", "teams": "support"}


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"issuer": "http://login.example.com"}, "https://"),
        ({"issuer": "https://login.example.com/.well-known/openid-configuration"}, "issuer alone"),
        ({"scopes": ["email"]}, "must include openid"),
        ({"projects": {"shop": {"owner": {}}}}, "'viewer', 'reviewer'"),
        ({"projects": {"shop": {"admin": {"addresses": ["*@example.com"]}}}}, "use a group"),
    ],
)
def test_a_mistake_in_the_settings_is_named(fields, said):
    with pytest.raises(ValidationError, match=said):
        SignInConfig.model_validate({"issuer": CLAIMS["iss"], "client_id": "jurat"} | fields)


def test_assume_verified_covers_only_a_provider_that_does_not_say():
    assert identify(CLAIMS, "teams", assume_verified=True).groups == ("support",)
    with pytest.raises(NotIdentified, match="is not verified"):
        identify(CLAIMS | {"email_verified": False}, "teams", assume_verified=True)


def test_a_person_is_one_subject_of_one_issuer_and_labels_under_no_other_name():
    person, *others = (identify(CLAIMS | each, "", True) for each in ({}, {"sub": "2"}, {"iss": "another"}))
    assert person.person_id not in {other.person_id for other in others}
    caller = Membership(person, Project("p", "shop", "o", True), (Role.REVIEWER,)).caller()
    assert caller.accountable_id == caller.actor.actor_id == person.person_id
    answer = ReviewAnswer(label="pass", reviewer="admin@example.com")
    with pytest.raises(Invalid, match="own name"):
        build_label(caller, "done", SubjectName(SubjectKind.RUN, "ab" * 16), answer, Chosen.HAND_PICKED)
