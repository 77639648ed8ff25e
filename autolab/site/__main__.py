"""The server's side of `autolab server`. The CLI runs this as a program, and so never imports Django."""

import json
import sys

from autolab.common.errors import Refused


def main(verb: str, *args: str) -> None:
    if verb == "launch":
        from autolab.site.launcher import launch

        launch(host=args[0], port=int(args[1]), only=args[2] or None)
        return

    from autolab.site.installation import prepare

    prepare()
    from autolab.research.llm.providers import check_configuration
    from autolab.site import enrolment

    if verb == "prepare":
        check_configuration()
        if args[0] and (welcome := enrolment.log_this_machine_in(args[0])):
            print(welcome)
    elif verb == "readmit":
        print(json.dumps(enrolment.readmit(args[0])))
    else:
        print(json.dumps(enrolment.add_user(args[0], site_admin=verb == "add-admin")))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (Refused, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(1)
