# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# What a diagnosis asks of the agent. A repair's script has steps.rb in place of this file.

module NodeCert
  class Commands
    def initialize(order)
      @order = order
    end

    # All the evidence, with the agent's own word on its settings and on whether it can connect.
    def ask
      config = describe_config
      answer = { 'config' => config, 'digests' => digests(config['settings']) }
      answer.merge!(Evidence.new(settings, config, @order).gather)
      connect = @order['authority'] && !stalled?(answer)
      files = Hash[Agent::FILES.map { |name| [name, config['settings'][name]] }]
      verdict = agent.try(files, connect).merge(LastRun.new(settings).outcome)
      destination = Destination.new(settings, config, @order).examine
      answer['destination'] = destination if destination
      answer.merge('agent' => verdict, 'extension_requests' => CsrAttributes.new(settings).extension_requests)
    rescue InvalidConfig => e
      { 'config' => { 'state' => 'invalid', 'problem' => e.message.chomp('.'), 'line' => e.line } }
    rescue FileProblem => e
      { 'config' => { 'state' => 'unreadable', 'problem' => e.message } }
    end

    private

    def settings
      @settings ||= Settings.new(@order['launch'])
    end

    def agent
      Agent.new(settings, @order)
    end

    def describe_config
      described = settings.describe
      Values.new(settings).check
      others = @order.fetch('other_ssldirs', []).reject { |folder| File.identical?(folder, described['ssldir']) }
      { 'state' => 'ok', 'settings' => described, 'version' => Puppet.version, 'stray_ssldirs' => others,
        'ca_routes' => settings.ca_routes, 'server_routes' => settings.server_routes,
        'written_paths' => settings.written_paths, 'wrong_modes' => settings.wrong_modes }
    end

    # A repair begins only if these files are still the same.
    def digests(paths)
      files = paths.values_at('hostprivkey', 'hostcert') + [settings.path]
      Hash[files.map { |path| [path, Files.digest(path)] }]
    end

    # Puppet's client would wait for such a server, or read from it, without bound.
    def stalled?(answer)
      handshake = answer['server_handshake'] || answer['ca_handshake']
      handshake && %w[timeout too_large not_http].include?(handshake['reason'])
    end
  end
end
