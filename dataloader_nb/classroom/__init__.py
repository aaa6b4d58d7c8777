from .checking import check
from .workbench import best_time, use_course_style

__all__ = ["best_time", "check", "use_course_style"]
