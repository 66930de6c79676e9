"""The auction in words: prompts, replies and a spectator's account."""

from auction_env.episode import Bid, Episode, View, read_bid
from auction_env.rules import MAX_BID, PASS
from cogsuite import Bank, find_object
from cogsuite.language.wording import own_sections


def system(view: View, wording: str) -> str:
    """A fuller game would explain its rules differently in each wording."""
    return (
        f"You are {view.alias}, one of three bidders for a lot.\n"
        f"In each of up to {view.rounds} rounds, all but the leader outbid the price at once, or "
        f"pass for good. The last leader scores (its worth - its bid) / {MAX_BID}; the others 0."
    )


def situation(view: View) -> str:
    return f"The lot is worth {view.worth} to you. The price to beat is {view.price}.\n\n"


def user(view: View, strategy: str) -> str:
    if not view.pending:
        return "You have no move to make."
    reply = f'Answer like {{"bid": {PASS}, "notes": ""}}. Bid up to {MAX_BID}, or {PASS} to pass.'
    return situation(view) + own_sections(view.notes, strategy) + reply


def parse_reply(text: str, view: View) -> Bid:
    repairs: list[str] = []
    bid = read_bid(find_object(text, ("bid",), repairs=repairs), view)
    bid.repairs += tuple(repairs)
    return bid


def render(episode: Episode) -> str:
    lines = [f"The lot is worth {episode.scenario()['worths']}"]
    for event in episode.events:
        if event["kind"] == "move":
            action = f"bids {event['bid']}" if event["bid"] else "passes"
            lines.append(f"Round {event['turn'] + 1}: {episode.aliases[event['seat']]} {action}")
    return "\n".join(lines + [f"Scores: {episode.results()['scores']}"] * episode.done)


BANK = Bank("auction-rules-v1", system, user, situation)
