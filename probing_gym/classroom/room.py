"""A class: its players, its games, and what each page is told of them.

Every method runs to its end on one thread, so no two requests ever interleave.
"""

import contextlib
import hashlib
import secrets
from typing import NamedTuple

from probing_gym.classroom.database import Database, Player, StoredGame
from probing_gym.classroom.limits import MOST_PLAYERS, Denied, name_key, read_name
from probing_gym.classroom.rules import Document, Rules
from probing_gym.classroom.seat import Seat
from probing_gym.classroom.stories import GAMES, Stories
from probing_gym.errors import InputError, one_of, switch, whole_number

STATUSES = ("running", "paused", "ended")


class Sitting:
    """One game of the class. A seat is made on first use, by playing its stored moves again."""

    def __init__(self, stored: StoredGame, rules: Rules, database: Database) -> None:
        self.id, self.status, self.rules = stored.id, stored.status, rules
        self._database, self._seats = database, dict[int, Seat]()
        self.description: Document = {
            "id": stored.id,
            "title": title(stored),
            "rules": rules.sentences(),
            "rounds": rules.match.rounds,
            "nouns": rules.nouns,
            "currency": rules.match.game.currency,
        }

    def seat(self, player: Player) -> Seat:
        if player.id not in self._seats:
            seat = self.rules.new_seat()
            for move in self._database.moves(self.id, player.id):
                seat.step(self.rules.read_move(move, seat.seen[-1])[1])
                seat.moves.append(move)
            self._seats[player.id] = seat
        return self._seats[player.id]

    def move(self, player: Player, number: int, sent: Document) -> None:
        """Make the player's move of this `number`, unless it has been made."""
        seat = self.seat(player)
        if number < len(seat.moves):
            return self._check_repeat(seat, number, sent)
        if self.status != "running" or seat.finished:
            raise Denied(409, f"The game is {'paused' if self.status == 'paused' else 'over'}.")
        if number > len(seat.moves):
            raise Denied(409, "This page was out of date. Nothing was charged.")
        move, action = self.rules.read_move(sent, seat.seen[-1])
        self._database.add_move(self.id, player.id, number, move)  # If this fails, nothing moved.
        seat.step(action)
        seat.moves.append(move)

    def _check_repeat(self, seat: Seat, number: int, sent: Document) -> None:
        if self.rules.read_move(sent, seat.seen[number])[0] != seat.moves[number]:
            raise Denied(409, "You had already moved, perhaps in another tab. Nothing was charged.")

    def progress(self, player: Player) -> Document:
        seat = self.seat(player)
        return {
            "done": seat.ledger.rounds,
            "bill": seat.bill(self.status == "ended").with_total(),
        }

    def view(self, player: Player) -> Document:
        seat, rules = self.seat(player), self.rules
        seen, moves = seat.seen, seat.moves
        playing = self.status != "ended" and not seat.finished
        just_decided = bool(moves) and "decide" in moves[-1]
        return self.progress(player) | {
            "game": self.description | {"status": self.status},
            "number": len(moves),
            "case": rules.case(seen[-1]) if playing else None,
            "outcome": rules.outcome(seen[-2], moves[-1], seen[-1]) if just_decided else None,
        }


class Attendance(NamedTuple):
    """An ended game, and the seat of each student who made a move in it."""

    sitting: Sitting
    students: dict[str, Seat]


class Room:
    def __init__(self, database: Database, stories: Stories) -> None:
        self.database, self.stories = database, stories
        self._players = {player.token: player for player in database.players()}
        self._sittings: dict[int, Sitting] = {}
        games = database.games()
        unfinished = games and games[-1].status != "ended"
        self.current: Sitting | None = None
        try:
            self.current = self._sitting(games[-1]) if games else None
        except InputError:
            if unfinished:
                raise

    def _sitting(self, stored: StoredGame) -> Sitting:
        if stored.id not in self._sittings:
            rules: Rules | None = None
            with contextlib.suppress(InputError):  # Its story may be gone.
                rules = self.stories.rules(stored.settings, stored.seed)
            if rules is None or rules.digest() != stored.digest:
                raise InputError(
                    f"Game {stored.id} of this class ({title(stored)}) had other cases or prices "
                    "than it would have now. Start the server with the same --task, file and "
                    "options as then, or begin a new class with --database FILE."
                )
            self._sittings[stored.id] = Sitting(stored, rules, self.database)
        return self._sittings[stored.id]

    @property
    def players(self) -> list[Player]:
        return [player for player in self._players.values() if not player.removed]

    # What a student can do. `cookie` is the secret that their browser holds.

    def is_code(self, typed: object) -> bool:
        letters = "".join(filter(str.isalnum, str(typed))).upper()
        return secrets.compare_digest(letters.encode(), self.database.code.encode())

    def join(self, cookie: str, typed_name: object) -> None:
        """A browser that has joined keeps its player, so a repeated request changes nothing."""
        if self._player(cookie):
            return
        name, players = read_name(typed_name), self.players
        if self.database.locked:
            raise Denied(403, "Joining is closed. Ask your teacher to open it.")
        if len(players) >= MOST_PLAYERS:
            raise Denied(403, f"The class is full, with {MOST_PLAYERS} players. Tell your teacher.")
        if name_key(name) in {name_key(player.name) for player in players}:
            raise Denied(
                409,
                "That name is taken. Add an initial. If it was you, go back to the browser in "
                "which you joined, or ask your teacher to remove the name.",
            )
        self._players[_hashed(cookie)] = self.database.add_player(_hashed(cookie), name)

    def move(self, cookie: str, sent: Document) -> None:
        if (player := self._player(cookie)) is None:
            raise Denied(403, "You are not in this class. Join it with its code.")
        if self.current is None or sent.get("game") != self.current.id:
            raise Denied(409, "That game is not being played.")
        self.current.move(player, whole_number("The move's number", sent.get("number")), sent)

    def student_view(self, cookie: str) -> Document:
        if (player := self._player(cookie)) is None:
            return {"name": None, "removed": _hashed(cookie) in self._players}
        return {"name": player.name} | (self.current.view(player) if self.current else {})

    def _player(self, cookie: str) -> Player | None:
        player = self._players.get(_hashed(cookie))
        return None if player is None or player.removed else player

    # What the teacher can do.

    def start(self, sent: Document) -> None:
        if self.current and self.current.status != "ended":
            raise Denied(409, "A game is being played. End it before you start another.")
        settings, seed = self.stories.read_settings(sent), secrets.randbits(63)
        rules = self.stories.rules(settings, seed)
        stored = self.database.add_game(settings, seed, rules.digest())
        self.current = Sitting(stored, rules, self.database)
        self._sittings = {stored.id: self.current}

    def set_status(self, sent: Document) -> None:
        status, current = one_of("status", sent.get("status"), STATUSES), self.current
        is_open = current and (current.status != "ended" or status == "ended")
        if not (current and is_open and sent.get("game") == current.id):
            raise Denied(409, "That game is not being played.")
        self.database.set_status(current.id, status)
        current.status = status

    def remove(self, sent: Document) -> None:
        for player in self.players:
            if player.id == sent.get("player"):
                self.database.remove_player(player.id)
                self._players[player.token] = player._replace(removed=True)

    def lock(self, sent: Document) -> None:
        self.database.lock(switch("locked", sent.get("locked")))

    def teacher_view(self) -> Document:
        """It goes on the projector, so its bills are those that the students see."""
        current = self.current
        return {
            "code": self.database.code,
            "locked": self.database.locked,
            "game": current and current.description | {"status": current.status},
            "ended": [
                {"id": game.id, "title": title(game)}
                for game in self.database.games()
                if game.status == "ended"
            ],
            "players": [
                {"id": player.id, "name": player.name}
                | (current.progress(player) if current else {})
                for player in self.players
            ],
        }

    def attendance(self, game: int) -> Attendance:
        for stored in self.database.games():
            if stored.id == game and stored.status == "ended":
                sitting = self._sitting(stored)
                seats = {player.name: sitting.seat(player) for player in self.players}
                return Attendance(sitting, {name: s for name, s in seats.items() if s.moves})
        raise Denied(409, "A game has a debrief once it has ended.")


def title(stored: StoredGame) -> str:
    return f"{GAMES[stored.settings['game']]}: {stored.settings['story']}"


def _hashed(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()
