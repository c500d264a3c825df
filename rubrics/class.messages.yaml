# Late work and the instructor's decisions
late: Handed in late by {{ days }} day(s) or part of one, which costs {{ percent }}% of the score.
