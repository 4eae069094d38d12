# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# Run the real `puppet config print --section agent` on each folder given. Forking spares a Ruby start for each.
require 'json'
require 'puppet'
require 'puppet/util/command_line'
require 'puppet/face'
require 'puppet/application/config'

# Every server that the agent's resolvers would try, in order. None is dialled: each is noted and refused.
def routes(service)
  tried = []
  client = Puppet::HTTP::Client.new
  %i[connect get].each do |call|
    client.define_singleton_method(call) do |url, **|
      tried << { host: url.host, port: url.port }
      raise Puppet::HTTP::ConnectionError, 'not dialled'
    end
  end
  client.create_session.route_to(service)
rescue Puppet::HTTP::RouteError
  tried
end

Puppet::Settings.default_certname
settings = ARGV.shift.split(',')

ARGV.dup.each do |folder|
  Process.wait(fork do
    $stdout.reopen("#{folder}/stdout", 'w')
    $stderr.reopen("#{folder}/stderr", 'w')
    given = JSON.parse(File.read("#{folder}/case.json"))
    ENV.update(given['environment'])
    at_exit do
      next unless $!.nil? || ($!.is_a?(SystemExit) && $!.success?)

      Puppet.settings.preferred_run_mode = 'agent'
      proxies = given['destinations'].map do |host, port|
        http = Puppet::HTTP::Proxy.proxy(URI("https://#{host}:#{port}"))
        [http.proxy_address, http.proxy_port, http.proxy_user, http.proxy_pass] if http.proxy?
      end
      File.write("#{folder}/proxies.json", JSON.generate(proxies))
      File.write("#{folder}/routes.json", JSON.generate([routes(:ca), routes(:puppet)]))
    end
    arguments = ['config', 'print', *settings, '--section', 'agent', *given['arguments']]
    Puppet::Util::CommandLine.new('puppet', arguments).execute
  end)
end
