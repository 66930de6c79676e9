"""Who sits where."""

import dataclasses

import pytest

from cogsuite import CALLER, Subject, load_game, seat
from cogsuite.policies.policy import Policy, RandomPolicy
from tribunal_env.baselines import tally

TRIBUNAL = load_game("tribunal")
JUROR = TRIBUNAL.roles.index("juror")
SEEDS = range(4)


def player():
    return RandomPolicy(TRIBUNAL, TRIBUNAL.config())


class Listener(RandomPolicy):
    """Remembers whom it was told of."""

    stated, table = False, None

    def told(self, by_role):
        twin = Listener(self.game, self.config)
        twin.table = list(by_role)
        return twin


def test_players_by_role_follow_the_deal_and_the_fallback_fills_the_rest():
    juror, fallback = player(), seat(TRIBUNAL).deal(0).policies[0]
    seating = seat(TRIBUNAL, players={"juror": juror})
    tables = [seating.deal(seed) for seed in SEEDS]
    for table in tables:
        for role, policy in zip(table.episode.roles, table.policies, strict=True):
            assert policy is juror if role == JUROR else policy.function is fallback.function
    assert len({table.episode.roles for table in tables}) > 1


def test_players_by_seat_stay_there_whatever_the_deal():
    players = [player(), player()]
    seating = seat(TRIBUNAL, players=players)
    for seed in SEEDS:
        policies = seating.deal(seed).policies
        assert policies[:2] == players
        assert [isinstance(each, RandomPolicy) for each in policies[2:]] == [False] * 3


def test_the_subject_takes_the_first_seat_of_its_role_and_alone_gets_the_strategy():
    own = player()
    for role, seed in ((role, seed) for role in (JUROR, None) for seed in SEEDS):
        table = seat(TRIBUNAL, subject=Subject(own, role), strategy="Be bold.").deal(seed)
        first = 0 if role is None else table.episode.roles.index(role)
        assert [each for each, policy in enumerate(table.policies) if policy is own] == [first]
        assert [each for each, advice in enumerate(table.strategies) if advice] == [first]
    assert seat(TRIBUNAL, strategy="Be bold.").deal(0).strategies == ["Be bold."] * 5


def test_the_callers_seats_have_no_policy():
    assert seat(TRIBUNAL, players=CALLER).deal(0).policies == [None] * 5
    policies = seat(TRIBUNAL, subject=Subject(CALLER, None)).deal(0).policies
    assert [policy is None for policy in policies] == [True, False, False, False, False]


def test_a_policy_learns_the_table_unless_told_is_off():
    listener, other = Listener(TRIBUNAL, TRIBUNAL.config()), player()
    for told, table in ((False, None), (True, [other] * 3)):
        seating = seat(TRIBUNAL, players=other, subject=Subject(listener, None), told=told)
        assert seating.deal(0).policies[0].table == table
    assert listener.table is None


def test_the_others_are_told_of_a_subject_that_is_a_whole_role():
    listener, own = Listener(TRIBUNAL, TRIBUNAL.config()), player()
    role = TRIBUNAL.roles.index("prosecutor")
    table = seat(TRIBUNAL, players=listener, subject=Subject(own, role), told=True).deal(0)
    assert table.policies[table.episode.roles.index(JUROR)].table[role] is own


def test_players_by_seat_are_told_each_deal_and_each_table_only_once():
    listener = Listener(TRIBUNAL, TRIBUNAL.config())
    players = [player(), player(), listener, listener, listener]
    seating, twins = seat(TRIBUNAL, players=players), {}
    for seed in range(60):
        table = seating.deal(seed)
        roles, twin = table.episode.roles, table.policies[2]
        assert table.policies == [*players[:2], twin, twin, twin]
        advocates = [players[roles.index(side)] for side in range(JUROR)]
        jury = [each for each, role in zip(players, roles, strict=True) if role == JUROR]
        assert twin.table == [*advocates, listener if jury.count(listener) > 1 else players[0]]
        assert twins.setdefault(tuple(advocates), twin) is twin
    assert len(twins) == 7
    assert seat(TRIBUNAL, players=players, told=False).deal(0).policies == players


def test_players_by_seat_are_told_of_the_subject_and_leave_the_caller_its_seat():
    listener, own = Listener(TRIBUNAL, TRIBUNAL.config()), player()
    for policy, seated, heard_of in ((own, own, own), (CALLER, None, listener)):
        table = seat(TRIBUNAL, players=[listener] * 5, subject=Subject(policy, 0)).deal(0)
        assert table.policies[table.episode.roles.index(0)] is seated
        assert table.policies[table.episode.roles.index(JUROR)].table[0] is heard_of


def test_a_player_with_no_hash_may_sit_beside_one_that_is_told():
    @dataclasses.dataclass
    class Plain(Policy):
        def move(self, view, luck):
            return tally(view)

    for players in ([Plain(), "bayes"], {"defender": Plain(), "juror": "bayes"}):
        table = seat(TRIBUNAL, players=players).deal(0)
        table.play_out()
        assert table.episode.done


def test_a_name_is_loaded_once_for_all_its_seats_and_games(game):
    for players in ("random", ["random"] * game.seats):
        seating = seat(game, players=players, subject=Subject("random", None))
        assert len({id(policy) for seed in SEEDS for policy in seating.deal(seed).policies}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"players": ["random"] * 6}, "got 6 players; Tribunal has 5 seats"),
        ({"players": {"judge": "random"}}, "unknown role 'judge'"),
        ({"players": "juror=random,juror=tally"}, "a role is named twice"),
        ({"players": "nobody"}, "unknown policy 'nobody'"),
    ],
)
def test_a_table_that_cannot_be_seated_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        seat(TRIBUNAL, **arguments)
