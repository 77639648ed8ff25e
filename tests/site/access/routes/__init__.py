"""Who may use each route. Every module here has some of these:

API     {(verb, route under /api/v1/): (least rank, a body that gets past validation)}
PAGES   the same, for every other route
names   a function of the lab and its owner, which makes what the routes' parameters name
"""

CLIMB = "climbs/<owner>/<slug>/"
