SPIDER_MODULES = ["spiders"]
ROBOTSTXT_OBEY = True
FEED_MODE = "append"
LOG_LEVEL = "INFO"

ADDONS = {"sitecluster.Addon": 500}
