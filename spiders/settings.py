SPIDER_MODULES = ["spiders"]
ROBOTSTXT_OBEY = True
LOG_LEVEL = "INFO"

ADDONS = {"sitecluster.Addon": 500}
